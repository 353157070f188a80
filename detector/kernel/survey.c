/* survey.py */
#include <string.h>

#include "kernel.h"

enum { MOST_METAS = 128, META_REACH = 4096 + 2, HEAD_REACH = 1 << 20 };
enum { BLOCK = 1 << 14 }; /* bytes: fits the first-level cache */

static bool may_declare(const Model *model, Span body, const uint8_t *window_end, const uint8_t *head_end) {
    const uint8_t *at = body.start;
    while (at < window_end && (*at == ' ' || (*at >= '\t' && *at <= '\r'))) at++;
    if (starts_with(at, window_end, "@charset")) return true;
    if (starts_with(at, window_end, "<?xml")) {
        const uint8_t *end = memchr(at, '>', (size_t)(window_end - at));
        end = end ? end : window_end;
        if (find_text(model->scan, at, end, "encoding") < end) return true;
    }
    for (int count = 0; (at = find_text(model->scan, at, head_end, "<meta")) < head_end; count++) {
        at += strlen("<meta");
        const uint8_t *end = skip_attributes(at, at + MIN(body.end - at, META_REACH));
        if (count == MOST_METAS || find_text(model->scan, at, end, "charset") < end) return true;
    }
    return false;
}

static bool has_controls(const uint8_t *at, const uint8_t *end) {
    uint8_t any = 0;
    for (; at < end; at++) any |= (*at < 0x20) & ((uint8_t)(*at - '\t') > '\r' - '\t') & (*at != 0x1B);
    return any;
}

static bool has_escape(const uint8_t *at, const uint8_t *end) { return memchr(at, 0x1B, (size_t)(end - at)); }

static bool has_hz_shift(Span body) {
    for (const uint8_t *at = body.start; (at = memchr(at, '~', (size_t)(body.end - at))) && ++at < body.end;)
        if (*at == '{') return true;
    return false;
}

/* Returns the first non-ASCII byte. Going block by block fetches a large body from memory once, not thrice. */
static const uint8_t *skip_ascii(const Model *model, Span body, bool *has_shifts) {
    for (const uint8_t *at = body.start, *end; at < body.end; at = end) {
        end = at + MIN(body.end - at, BLOCK);
        const uint8_t *found = model->scan->non_ascii(at, end);
        if (found < end) return found;
        *has_shifts = *has_shifts || has_escape(at, end) || has_hz_shift((Span){at, end + (end < body.end)});
    }
    return body.end;
}

Survey survey_body(const Model *model, Span body) {
    Survey survey = {0};
    const uint8_t *window_end = body.start + MIN(body.end - body.start, model->tuning.control_window);
    const uint8_t *head_end = body.start + MIN(body.end - body.start, HEAD_REACH);
    Span rest = {skip_ascii(model, body, &survey.has_shifts), body.end};
    if (rest.start < rest.end) survey.has_shifts = has_escape(body.start, head_end);
    utf8_census(model, rest, &survey);
    survey.has_controls = has_controls(body.start, window_end);
    survey.may_declare = may_declare(model, body, window_end, head_end);
    return survey;
}
