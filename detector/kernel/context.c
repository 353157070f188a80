/* context.py */
#include <string.h>

#include "kernel.h"

enum { MAX_CONTEXT_WORD = 24, CONTEXT_TEXT = 256 };

typedef struct { uint16_t letters[MAX_CONTEXT_WORD]; int length; } Letters;
typedef struct { Letters words[MAX_CONTEXT_WORDS]; int count, most; bool has_references; } WordList;

static inline bool is_gap(uint8_t byte) {
#define GAP(character) (uint64_t)1 << (character)
    const uint64_t gaps = GAP(' ') | GAP('\t') | GAP('\r') | GAP('\n') | GAP(',') | GAP('.') | GAP(':') | GAP('!') |
                          GAP('?') | GAP('\'') | GAP('"') | GAP('(') | GAP(')') | GAP('-');
    return byte < 64 && gaps >> byte & 1;
}

static inline bool is_inside(Span text, ptrdiff_t position) { return position >= 0 && position < text.end - text.start; }

/* Reads a word from `*position` on, going by `step`, and adds it if it is new. Says whether it was a whole word. */
static bool add_word(const Model *model, WordList *list, Span text, ptrdiff_t *position, int step) {
    Letters *word = &list->words[list->count];
    ptrdiff_t at = *position;
    int length = 0;
    bool has_references = false;
    while (is_inside(text, at) && length < MAX_CONTEXT_WORD) {
        Letter letter = {text.start[at], 1};
        if (!is_alpha(text.start[at])) {
            letter = step > 0 ? letter_at(model, text.start + at, text.end)
                              : letter_before(model, text.start, text.start + at + 1);
            if (!letter.length) break;
            has_references = true;
        }
        word->letters[length++] = letter.code;
        at += step * letter.length;
    }
    *position = at;
    bool is_whole = !is_inside(text, at) || is_gap(text.start[at]) || text.start[at] == '<' || text.start[at] == '>';
    if (!length || !is_whole) return false;
    for (int first = 0, last = length - 1; step < 0 && first < last; first++, last--) {
        uint16_t letter = word->letters[first];
        word->letters[first] = word->letters[last], word->letters[last] = letter;
    }
    word->length = length;
    for (const Letters *other = list->words; other < word; other++)
        if (other->length == length && !memcmp(other->letters, word->letters, (size_t)length * sizeof(uint16_t))) return true;
    prefetch_word(model, word->letters, length);
    list->has_references |= has_references;
    list->count++;
    return true;
}

static void add_neighbours(const Model *model, WordList *list, Span body, ptrdiff_t position, int step) {
    for (int round = 0; round < 3 && list->count < list->most; round++) {
        for (int gaps = 0; gaps < 3 && is_inside(body, position) && is_gap(body.start[position]); gaps++) position += step;
        if (!add_word(model, list, body, &position, step)) break;
    }
}

static void add_visible_words(const Model *model, WordList *list, Span body) {
    uint8_t buffer[CONTEXT_TEXT];
    Span text = {buffer, buffer + visible_bytes(model, body, buffer, CONTEXT_TEXT)};
    for (ptrdiff_t position = 0; is_inside(text, position) && list->count < list->most;) {
        add_word(model, list, text, &position, 1);
        while (is_inside(text, position) && buffer[position++] != ' ') continue;
    }
}

static void find_words(const Model *model, const Sample *sample, WordList *list) {
    Span body = sample->body;
    list->count = 0, list->has_references = false;
    list->most = sample->size < model->tuning.context_bytes ? model->tuning.context_words : 0;
    for (const Word *word = sample->words; word < sample->words + sample->count && list->count < list->most; word++) {
        if (word->in_markup) continue;
        add_neighbours(model, list, body, word->place.start - body.start - 1, -1);
        add_neighbours(model, list, body, word->place.end - body.start, 1);
    }
    if (list->count < list->most) add_visible_words(model, list, body);
}

void read_context(const Model *model, const Sample *sample, Context *context) {
    const Tuning *tuning = &model->tuning;
    int count = model->language_count;
    int32_t *totals = memset(context->costs, 0, (size_t)count * sizeof *totals);
    WordList list;
    find_words(model, sample, &list);
    context->has_references = list.has_references, context->any_behind = false;
    if (!list.count) return;
    for (const Letters *word = list.words; word < list.words + list.count; word++) {
        int32_t costs[MAX_LANGUAGES], lowest = INT32_MAX;
        memset(costs, 0, (size_t)count * sizeof *costs);
        add_letter_costs(model, word->letters, word->length, (Languages){model->all_languages, count}, NULL, costs);
        for (int language = 0; language < count; language++) lowest = MIN(lowest, costs[language]);
        int32_t foreign = MIN(lowest + tuning->loan_cost, costs[model->english] + tuning->english_cost);
        for (int language = 0; language < count; language++) totals[language] += MIN(costs[language], foreign);
    }
    int32_t lowest = INT32_MAX, any = 0;
    for (int language = 0; language < count; language++) lowest = MIN(lowest, totals[language]);
    for (int language = 0; language < count; language++)
        any |= totals[language] = MIN(totals[language] - lowest, tuning->context_limit);
    context->any_behind = any;
}
