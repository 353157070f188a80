// Serves Turbo or htmx as a hand-written server does: no header names a charset, and only whole pages have a meta tag.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const isTurbo = process.argv[2] === "turbo";
const library = isTurbo ? "@hotwired/turbo/dist/turbo.es2017-umd.js" : "htmx.org/dist/htmx.js";
const page = (body) => `<!doctype html><meta charset="utf-8"><script src="/library.js"></script>
<body id="ready" hx-boost="true">${body}</body>`;
const form = `<form method="post" action="/greet" hx-post="/greet" hx-target="#slot">
<input name="name"><button>Schön</button></form><div id="slot"></div><a href="/second">Weiter</a>`;

createServer(async (request, response) => {
  const send = (type, body) => response.writeHead(200, { "Content-Type": type }).end(body);
  const name = new URLSearchParams(await text(request)).get("name");
  const answer = `<p id="answer">Grüße, ${name}. You’re in.</p>`;
  const stream = `<turbo-stream action="update" target="slot"><template>${answer}</template></turbo-stream>`;
  if (request.url === "/library.js") send("text/javascript", readFileSync(`node_modules/${library}`));
  else if (request.url === "/second") send("text/html", page('<p id="late">Поезд прибывает в 東京</p>'));
  else if (request.url !== "/greet") send("text/html", page(form));
  else if (isTurbo) send("text/vnd.turbo-stream.html", stream);
  else send("text/html", answer);
}).listen(process.env.PORT, "127.0.0.1");
