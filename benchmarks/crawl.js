// The crawler of crawl.py. Each line of input is a JSON list of URLs, and gets a line with their texts.
const CONNECTIONS = 8;

(async () => {
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    const queue = JSON.parse(line).entries();
    const texts = [];
    const started = performance.now();
    const work = async () => {
      for (const [place, url] of queue) texts[place] = await (await fetch(url)).text();
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, work));
    console.log(JSON.stringify({ seconds: (performance.now() - started) / 1000, texts }));
  }
})();
