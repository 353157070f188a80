/* markup.py, by the grammar in html_syntax.py. Each skip_ function returns where its piece ends. */
#include <string.h>

#include "kernel.h"

static const bool SPACES[256] = {['\t'] = 1, ['\n'] = 1, ['\f'] = 1, ['\r'] = 1, [' '] = 1};
static const bool NAME_ENDS[256] = {['\t'] = 1, ['\n'] = 1, ['\f'] = 1, ['\r'] = 1, [' '] = 1, ['/'] = 1, ['>'] = 1};

static inline bool is_space(uint8_t byte) { return SPACES[byte]; }
static inline bool ends_name(uint8_t byte) { return NAME_ENDS[byte]; }

static bool is_named(const uint8_t *at, const uint8_t *end, const char *name) {
    size_t length = strlen(name);
    return (size_t)(end - at) > length && ends_name(at[length]) && starts_with(at, end, name);
}

static const uint8_t *skip_past(const uint8_t *at, const uint8_t *end, uint8_t byte) {
    const uint8_t *found = memchr(at, byte, (size_t)(end - at));
    return found ? found + 1 : end;
}

const uint8_t *skip_attributes(const uint8_t *at, const uint8_t *end) {
    for (;;) {
        while (at < end && (is_space(*at) || *at == '/')) at++;
        if (at == end || *at++ == '>') return at;
        while (at < end && !ends_name(*at) && *at != '=') at++;
        while (at < end && is_space(*at)) at++;
        if (at == end || *at != '=') continue;
        for (at++; at < end && is_space(*at);) at++;
        if (at < end && (*at == '"' || *at == '\'')) at = skip_past(at + 1, end, *at);
        else while (at < end && !is_space(*at) && *at != '>') at++;
    }
}

/* `at` is just past the opening dashes. */
static const uint8_t *skip_comment(const uint8_t *at, const uint8_t *end) {
    if (starts_with(at, end, ">") || starts_with(at, end, "->")) return skip_past(at, end, '>');
    while ((at = skip_past(at, end, '-')) < end)
        if (starts_with(at, end, "->") || starts_with(at, end, "-!>")) return skip_past(at, end, '>');
    return end;
}

static const uint8_t *skip_raw_text(const Scanner *scan, const uint8_t *at, const uint8_t *end, const char *closing) {
    while ((at = find_text(scan, at, end, closing)) < end && !is_named(at, end, closing)) at++;
    return at;
}

static const uint8_t *skip_script(const Scanner *scan, const uint8_t *at, const uint8_t *end) {
    static const Trio EDGE = {'<', {'!', '/'}, {'-', 's', 's'}};
    bool in_comment = false, in_nested_script = false;
    for (; (at = in_comment ? at : scan->trio(at, end, &EDGE)) < end; at++) {
        if (*at == '-' && starts_with(at, end, "-->")) in_comment = in_nested_script = false;
        if (*at != '<') continue;
        if (is_named(at, end, "</script")) {
            if (!in_nested_script) break;
            in_nested_script = false;
        } else if (in_comment) {
            in_nested_script |= is_named(at, end, "<script");
        } else {
            in_comment = starts_with(at, end, "<!--");
        }
    }
    return at;
}

static bool is_inline(const uint8_t *name, const uint8_t *name_end) {
    static const char NAMES[][8] = {"a",   "span", "b",   "i",    "font", "strong", "em",     "u",    "small", "big",
                                    "sup", "sub",  "code", "tt",  "s",    "strike", "abbr",   "mark", "nobr",  "wbr"};
    if (name_end - name >= 8) return false;
    uint64_t key = 0; /* the name's bytes in lower case, as a little-endian number */
    while (name_end-- > name) key = key << 8 | *name_end | 0x20;
    bool is_found = false;
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) is_found |= !memcmp(NAMES[i], &key, 8);
    return is_found;
}

/* `at` is a "<". Returns `at` itself where that is only text. */
static const uint8_t *skip_markup(const Scanner *scan, const uint8_t *at, const uint8_t *end, bool *gap) {
    if (end - at < 2) return at;
    const uint8_t *name = at + 1 + (at[1] == '/'), *name_end = name;
    if (name < end && is_alpha(*name)) {
        while (name_end < end && !ends_name(*name_end)) name_end++;
        *gap = *gap || name_end == end || !is_inline(name, name_end);
        const uint8_t *content = skip_attributes(name_end, end);
        if (name_end - name < 5) return content;
        if (is_named(at, end, "<script")) return skip_script(scan, content, end);
        if (is_named(at, end, "<style")) return skip_raw_text(scan, content, end, "</style");
        if (is_named(at, end, "<template")) return skip_raw_text(scan, content, end, "</template");
        return content;
    }
    if (starts_with(at, end, "<!--")) return skip_comment(at + strlen("<!--"), end);
    if (at[1] != '!' && at[1] != '?' && at[1] != '/') return at;
    *gap = true;
    return starts_with(at, end, "<![cdata[") ? at + strlen("<![cdata[") : skip_past(at, end, '>');
}

size_t visible_bytes(const Model *model, Span body, uint8_t *text, size_t limit) {
    size_t length = 0;
    bool after_space = true;
    for (const uint8_t *at = body.start, *next; at < body.end && length < limit; at = next) {
        bool gap = after_space;
        if (*at == '<' && (next = skip_markup(model->scan, at, body.end, &gap)) > at) {
            text[length] = ' ';
            length += gap & !after_space;
            after_space |= gap;
            continue;
        }
        const uint8_t *stop = at + MIN((size_t)(body.end - at), limit - length);
        next = at;
        do { /* Spaces come too irregularly to predict, so this loop has no branch on them. */
            uint8_t byte = *next, shown = SPACES[byte] ? ' ' : byte;
            text[length] = shown;
            length += !(SPACES[byte] & after_space);
            after_space = SPACES[byte];
        } while (++next < stop && *next != '<');
    }
    return length - (length && after_space);
}

/* Returns the next comment with a non-ASCII byte, or an empty span. `<!--` in a script or style starts none. */
Span next_non_ascii_comment(const Scanner *scan, Span page) {
    static const Trio OPENING = {'<', {'!', 's'}, {'-', 'c', 't'}};
    const uint8_t *at = page.start, *end = page.end;
    while ((at = scan->trio(at, end, &OPENING)) < end) {
        const uint8_t *start = at++;
        bool gap = true;
        if (starts_with(start, end, "<!--")) {
            at = skip_comment(start + strlen("<!--"), end);
            if (scan->non_ascii(start, at) < at) return (Span){start, at};
        } else if (is_named(start, end, "<script") || is_named(start, end, "<style")) {
            at = skip_markup(scan, start, end, &gap);
        }
    }
    return (Span){end, end};
}

bool has_forms_or_frames(const Scanner *scan, Span page) {
    static const Trio OPENING = {'<', {'f', 'i'}, {'o', 'r', 'f'}};
    for (const uint8_t *at = page.start, *end = page.end; (at = scan->trio(at, end, &OPENING)) < end; at++)
        if (is_named(at, end, "<form") || is_named(at, end, "<frame") || is_named(at, end, "<iframe")) return true;
    return false;
}
