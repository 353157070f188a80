// What a visitor does in one document. It is run from outside, so the pages hold nothing of the harness.
({
    // Resolves once the next document has loaded. In Firefox, one that is cut gets no further than "interactive".
    arrive(isCut) {
        return new Promise((resolve) => {
            if (document.isLeft) return;
            const ends = isCut ? ["interactive", "complete"] : ["complete"];
            const check = () => ends.includes(document.readyState) ? resolve() : setTimeout(check, 50);
            check();
        });
    },

    leave() {
        document.isLeft = true;
    },

    click(selector) {
        document.querySelector(selector).click();
    },

    clickInFrame(selector) {
        const link = frames[0].document.querySelector(selector);
        return new Promise((resolve) => {
            frames[link.target].frameElement.addEventListener("load", () => resolve());
            link.click();
        });
    },

    submit(typed) {
        document.forms[0].q.value = typed;
        document.forms[0].submit();
    },

    async install(path) {
        await navigator.serviceWorker.register(path);
        await navigator.serviceWorker.ready;
    },

    async look() {
        const tidy = (text) => text.split(/[ \t\r\n]+/).filter(Boolean).join(" ");
        const textOf = (node, skipped = "script, style") => node.nodeType == Node.TEXT_NODE ? node.data
            : node.matches?.(skipped) ? "" : [...node.childNodes].map((child) => textOf(child, skipped)).join(" ");
        const find = (selector) => document.querySelector(selector);
        const timing = performance.getEntriesByType("navigation")[0];
        const seen = {
            // Chromium's XML viewer moves the document aside.
            text: tidy(textOf(find("#webkit-xml-viewer-source-xml") ?? document)),
            template: tidy(textOf(document, "script, style, .post")),
            status: String(timing?.responseStatus),
            // Whether the start of a page that pauses for over two seconds came before its end.
            streamed: String(timing?.responseEnd - timing?.responseStart > 1000),
            script: document.documentElement?.getAttribute("data-said") ?? "(failed)",
        };
        for (const post of document.querySelectorAll(".post")) seen[post.id] = tidy(textOf(post));
        if (find("#styled")) seen.style = getComputedStyle(find("#styled"), "::before").content.slice(1, -1);
        const track = find("track");
        if (track) {
            track.track.mode = "hidden";
            while (track.readyState < track.LOADED) await new Promise((wake) => setTimeout(wake, 30));
            seen.cues = [...track.track.cues ?? []].map((cue) => cue.text).join(" ");
        }
        const path = location.pathname;
        return { path, seen, form: !!find("form[action='/send']"), link: !!find("#query"), frames: length };
    },

    async ask(path, how) {
        const request = (responseType) => new Promise((resolve, reject) => {
            const xhr = Object.assign(new XMLHttpRequest(), { responseType, onerror: reject });
            xhr.onload = () => xhr.status == 200 ? resolve(xhr.response) : reject();
            xhr.open("GET", path);
            xhr.send();
        });
        const fetched = async () => {
            const response = await fetch(path);
            if (!response.ok) throw new Error();
            return response;
        };
        const readers = {
            "xhr": () => request(""),
            "xhr document": async () => (await request("document")).querySelector("p").textContent,
            "fetch text": async () => (await fetched()).text(),
            "fetch json": async () => (await (await fetched()).json()).text,
            "fetch type": async () => {
                const response = await fetched();
                await response.bytes();
                return response.headers.get("content-type");
            },
            "fetch bytes": async () => String.fromCharCode(...await (await fetched()).bytes()),
        };
        return readers[how]().catch(() => "(failed)");
    },
})
