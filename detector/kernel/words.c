/* sequences.py, distribution.py and word_costs.py, fused so that each character is looked up once. */
#include <string.h>

#include "kernel.h"

#ifdef __GNUC__
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) (void)(address)
#endif

void pair_costs(const Model *model, const Sample *sample, int32_t costs[MAX_ENCODINGS]) {
    memset(costs, 0, MAX_ENCODINGS * sizeof *costs);
    for (const Word *word = sample->words; word < sample->words + sample->count; word++) {
        uint16_t sums[MAX_ENCODINGS] = {0}; /* wide enough for one word, and twice as fast to add */
        uint8_t first = ' ';
        for (int i = 0; i <= word->length; i++) {
            uint8_t second = i < word->length ? word->data[i] : ' ';
            if ((first | second) >= 0x80) {
                size_t pair = (size_t)model->byte_classes[first] * BYTE_CLASS_COUNT + model->byte_classes[second];
                const uint8_t *row = model->pairs + pair * MAX_ENCODINGS;
                for (int encoding = 0; encoding < MAX_ENCODINGS; encoding++) sums[encoding] += row[encoding];
            }
            first = second;
        }
        for (int encoding = 0; encoding < MAX_ENCODINGS; encoding++) costs[encoding] += sums[encoding];
    }
}

static inline bool is_letter(const Model *model, uint16_t character) {
    return (uint8_t)(model->shapes[character] - 1) < IDEOGRAPH_SHAPE;
}

static int32_t shape_cost(const Model *model, const uint16_t *chars, int length) {
    int32_t cost = 0;
    uint32_t context = 0;
    for (int i = 0; i < length; i++) {
        context = (context * SHAPE_COUNT + model->shapes[chars[i]]) % (SHAPE_COUNT * SHAPE_COUNT * SHAPE_COUNT);
        cost += model->shape_costs[context];
    }
    return cost;
}

static inline uint32_t page_entry(const Model *model, int language, uint16_t character) {
    return model->pages[model->page_index[(character >> 8) * model->language_count + language] * 256 + (character & 0xFF)];
}

static uint32_t word_hash(const Model *model, const uint16_t *letters, int length) {
    uint32_t value = 0x811C9DC5u;
    for (int i = 0; i < length; i++) value = (value ^ model->folded[letters[i]]) * 0x01000193u;
    return (value ^ value >> 15) * 0x9E3779B1u;
}

static void add_letters(const Model *model, const uint16_t *letters, int length, const uint8_t *languages,
                        int count, int32_t *costs) {
    uint32_t hash = word_hash(model, letters, length);
    const uint32_t *entry = model->lexicon + model->buckets[hash >> 16];
    const uint32_t *end = model->lexicon + model->buckets[(hash >> 16) + 1];
    PREFETCH(entry); /* it is seldom in the cache, and the triples give it time to arrive */
    uint32_t spelled[MAX_LANGUAGES];
    for (int place = 0; place < count; place++) {
        const LanguageRecord *record = &model->languages[languages[place]];
        const uint8_t *triples = model->triples + record->first_triple;
        uint32_t size = record->symbol_count, cost = record->unlisted_cost, previous = 0, context = 0;
        for (int i = 0; i < length; i++) {
            uint32_t share_and_symbol = page_entry(model, languages[place], letters[i]), symbol = share_and_symbol & 0xFF;
            cost += (share_and_symbol >> 8) + triples[context + symbol];
            context = (previous * size + symbol) * size;
            previous = symbol;
        }
        spelled[place] = cost + triples[context];
    }
    for (; entry < end; entry++) {
        if (*entry >> 16 != (hash & 0xFFFF)) continue;
        const uint8_t *language = memchr(languages, *entry >> 8 & 0xFF, (size_t)count);
        if (language) spelled[language - languages] = MIN(spelled[language - languages], *entry & 0xFF);
    }
    for (int place = 0; place < count; place++) costs[place] += (int32_t)spelled[place];
}

/* Returns the lowest of the costs. */
int32_t word_costs(const Model *model, const uint16_t *chars, int length, const uint8_t *languages, int count,
                   int32_t *costs) {
    int32_t shape = shape_cost(model, chars, length), lowest = INT32_MAX;
    for (int place = 0; place < count; place++) costs[place] = shape;
    for (int start = 0, end; start < length; start = end) {
        end = start + 1;
        if (is_letter(model, chars[start])) {
            while (end < length && is_letter(model, chars[end])) end++;
            add_letters(model, chars + start, end - start, languages, count, costs);
        } else {
            for (int place = 0; place < count; place++)
                costs[place] += (int32_t)(page_entry(model, languages[place], chars[start]) >> 8);
        }
    }
    for (int place = 0; place < count; place++) lowest = MIN(lowest, costs[place]);
    return lowest;
}

static int text_length(const Model *model, const uint16_t *chars, int count) {
    int length = 0;
    for (int i = 0; i < count; i++) length += model->shapes[chars[i]] == IDEOGRAPH_SHAPE ? 3 : is_letter(model, chars[i]);
    return length;
}

/* Returns the length of the text. */
int64_t text_costs(const Model *model, Span words, int64_t totals[MAX_LANGUAGES]) {
    int64_t total_length = 0;
    memset(totals, 0, MAX_LANGUAGES * sizeof *totals);
    for (const uint8_t *at = words.start; at < words.end;) {
        Span word = {at, at};
        while (word.end < words.end && *word.end != ' ') word.end++;
        at = word.end + (word.end < words.end);
        uint16_t chars[MAX_WORD];
        int32_t costs[MAX_LANGUAGES];
        int count = read_characters(model, UTF8, word, false, chars), length = text_length(model, chars, count);
        int32_t lowest = word_costs(model, chars, count, model->all_languages, model->language_count, costs);
        int32_t switching = model->tuning.switch_cost + model->tuning.switch_cost_per_letter * length;
        int32_t foreign = MIN(lowest + switching, costs[model->english] + switching / 2);
        for (int language = 0; language < model->language_count; language++)
            totals[language] += MIN(costs[language], foreign);
        total_length += length;
    }
    return total_length;
}
