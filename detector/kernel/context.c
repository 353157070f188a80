/* context.py */
#include <string.h>

#include "kernel.h"

enum { MAX_CONTEXT_WORD = 24 };

static inline bool is_gap(uint8_t byte) { return byte == ' ' || (byte && strchr("\t\r\n,.:!?'\"()-", byte)); }

static void add_if_new(Context *context, Span word) {
    ptrdiff_t length = word.end - word.start;
    for (const Span *other = context->words; other < context->words + context->count; other++)
        if (other->end - other->start == length && !memcmp(other->start, word.start, (size_t)length)) return;
    context->words[context->count++] = word;
}

/* Adds up to three whole ASCII words, going from `position` by `step`. */
static void add_neighbours(Context *context, int most, Span body, ptrdiff_t position, int step) {
    const uint8_t *text = body.start;
    ptrdiff_t size = body.end - body.start;
#define INSIDE (position >= 0 && position < size)
    for (int round = 0; round < 3 && context->count < most; round++) {
        for (int gaps = 0; gaps < 3 && INSIDE && is_gap(text[position]); gaps++) position += step;
        ptrdiff_t near = position;
        for (int length = 0; length < MAX_CONTEXT_WORD && INSIDE && is_alpha(text[position]); length++)
            position += step;
        bool whole = !INSIDE || is_gap(text[position]) || text[position] == '<' || text[position] == '>';
        if (!whole || position == near) break;
        add_if_new(context, step > 0 ? (Span){text + near, text + position} : (Span){text + (position + 1), text + near + 1});
    }
}

static void add_visible_words(const Model *model, Context *context, int most, Span body) {
    const uint8_t *end = context->text + visible_bytes(model, body, context->text, CONTEXT_TEXT);
    for (const uint8_t *at = context->text; at < end && context->count < most;) {
        const uint8_t *start = at;
        while (at < end && is_alpha(*at)) at++;
        if (at > start && at - start <= MAX_CONTEXT_WORD && (at == end || is_gap(*at))) add_if_new(context, (Span){start, at});
        while (at < end && *at++ != ' ') continue;
    }
}

void find_context(const Model *model, const Sample *sample, Context *context) {
    Span body = sample->body;
    int most = model->tuning.context_words;
    context->count = 0;
    for (const Word *word = sample->words; word < sample->words + sample->count; word++) {
        if (word->in_markup) continue;
        add_neighbours(context, most, body, word->place.start - body.start - 1, -1);
        add_neighbours(context, most, body, word->place.end - body.start, 1);
    }
    if (context->count < most) add_visible_words(model, context, most, body);
}
