import { Suspense } from "react";

export const dynamic = "force-dynamic";

async function Late() {
  await new Promise((resolve) => setTimeout(resolve, 200));
  return <p id="late">Поезд прибывает в 東京</p>;
}

export default function Second() {
  return <Suspense fallback="…"><Late /></Suspense>;
}
