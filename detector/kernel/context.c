/* context.py */
#include <string.h>

#include "kernel.h"

enum { MAX_CONTEXT_WORD = 24, CONTEXT_TEXT = 256 };

typedef struct { Span words[MAX_CONTEXT_WORDS]; int count; uint8_t text[CONTEXT_TEXT]; } Context;

static inline bool is_gap(uint8_t byte) {
#define GAP(character) (uint64_t)1 << (character)
    const uint64_t gaps = GAP(' ') | GAP('\t') | GAP('\r') | GAP('\n') | GAP(',') | GAP('.') | GAP(':') | GAP('!') |
                          GAP('?') | GAP('\'') | GAP('"') | GAP('(') | GAP(')') | GAP('-');
    return byte < 64 && gaps >> byte & 1;
}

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

static void find_context(const Model *model, const Sample *sample, Context *context) {
    Span body = sample->body;
    int most = model->tuning.context_words;
    context->count = 0;
    for (const Word *word = sample->words; word < sample->words + sample->count && context->count < most; word++) {
        if (word->in_markup) continue;
        add_neighbours(context, most, body, word->place.start - body.start - 1, -1);
        add_neighbours(context, most, body, word->place.end - body.start, 1);
    }
    if (context->count < most) add_visible_words(model, context, most, body);
}

bool context_costs(const Model *model, const Sample *sample, int32_t totals[MAX_LANGUAGES]) {
    const Tuning *tuning = &model->tuning;
    int count = model->language_count;
    memset(totals, 0, (size_t)count * sizeof *totals);
    if (sample->size >= tuning->context_bytes) return false;
    Context context;
    find_context(model, sample, &context);
    if (!context.count) return false;
    uint16_t letters[MAX_CONTEXT_WORDS][MAX_CONTEXT_WORD];
    int lengths[MAX_CONTEXT_WORDS];
    for (int word = 0; word < context.count; word++) {
        lengths[word] = (int)(context.words[word].end - context.words[word].start);
        for (int i = 0; i < lengths[word]; i++) letters[word][i] = context.words[word].start[i];
        prefetch_word(model, letters[word], lengths[word]);
    }
    for (int word = 0; word < context.count; word++) {
        int32_t costs[MAX_LANGUAGES], lowest = INT32_MAX;
        memset(costs, 0, (size_t)count * sizeof *costs);
        add_letter_costs(model, letters[word], lengths[word], (Languages){model->all_languages, count}, NULL, costs);
        for (int language = 0; language < count; language++) lowest = MIN(lowest, costs[language]);
        int32_t foreign = MIN(lowest + tuning->loan_cost, costs[model->english] + tuning->english_cost);
        for (int language = 0; language < count; language++) totals[language] += MIN(costs[language], foreign);
    }
    int32_t lowest = INT32_MAX, any = 0;
    for (int language = 0; language < count; language++) lowest = MIN(lowest, totals[language]);
    for (int language = 0; language < count; language++)
        any |= totals[language] = MIN(totals[language] - lowest, tuning->context_limit);
    return any;
}
