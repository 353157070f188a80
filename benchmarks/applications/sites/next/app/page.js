"use client";
import Link from "next/link";
import { useEffect, useState } from "react";
import { greet } from "./actions";

export default function Home() {
  const [answer, setAnswer] = useState();
  useEffect(() => { document.body.id = "ready"; }, []);
  return (
    <form action={async (data) => setAnswer(String(await greet(data.get("name"))))}>
      <input name="name" />
      <button>Schön</button>
      {answer && <p id="answer">{answer}</p>}
      <Link href="/second">Weiter</Link>
    </form>
  );
}
