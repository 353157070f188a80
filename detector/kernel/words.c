/* sequences.py, distribution.py and word_costs.py, fused so that each character is looked up once. */
#include <string.h>

#include "kernel.h"

#ifdef __GNUC__
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) (void)(address)
#endif

int read_pairs(const Model *model, Sample *sample, int32_t costs[MAX_ENCODINGS]) {
    const Tuning *tuning = &model->tuning;
    uint8_t seen[BYTE_CLASS_COUNT * BYTE_CLASS_COUNT / 8] = {0};
    int distinct = 0;
    memset(costs, 0, MAX_ENCODINGS * sizeof *costs);
    for (Word *word = sample->words; word < sample->words + sample->count; word++) {
        uint16_t sums[MAX_ENCODINGS] = {0}; /* wide enough for one word, and twice as fast to add */
        int high = 0, fresh = 0;
        uint8_t first = ' ', second;
        for (int i = 0; i <= word->length; i++, first = second) {
            second = i < word->length ? word->data[i] : ' ';
            if ((first | second) < 0x80) continue;
            high += second >= 0x80;
            size_t pair = (size_t)model->byte_classes[first] * BYTE_CLASS_COUNT + model->byte_classes[second];
            if (seen[pair / 8] >> pair % 8 & 1) continue;
            seen[pair / 8] |= (uint8_t)(1 << pair % 8);
            distinct++;
            fresh += second >= 0x80;
            const uint8_t *row = model->pairs + pair * MAX_ENCODINGS;
            for (int encoding = 0; encoding < MAX_ENCODINGS; encoding++) sums[encoding] += row[encoding];
        }
        for (int encoding = 0; encoding < MAX_ENCODINGS; encoding++) costs[encoding] += sums[encoding];
        word->noise = tuning->noise_edge_cost + tuning->noise_high_cost * fresh +
                      tuning->noise_repeat_cost * (high - fresh) + tuning->noise_ascii_cost * (word->length - high);
    }
    return distinct;
}

static inline bool is_letter(const Model *model, uint16_t character) {
    return (uint8_t)(model->shapes[character] - 1) < IDEOGRAPH_SHAPE;
}

/* `habits` is NULL where there are to be none. */
static inline bool recall(Habits *habits, uint32_t key) {
    if (!habits) return false;
    uint32_t *place = &habits->keys[key * 0x9E3779B1u >> (32 - HABIT_BITS)];
    bool is_known = *place == key;
    *place = key;
    return is_known;
}

static inline uint32_t page_entry(const Model *model, int language, uint16_t character) {
    return model->pages[model->page_index[(character >> 8) * model->language_count + language] * 256 + (character & 0xFF)];
}

static uint32_t word_hash(const Model *model, const uint16_t *letters, int length) {
    uint32_t value = 0x811C9DC5u;
    for (int i = 0; i < length; i++) value = (value ^ model->folded[letters[i]]) * 0x01000193u;
    return (value ^ value >> 15) * 0x9E3779B1u;
}

/* No word is long enough to overflow the sums. */
static void spell_ascii(const Model *model, const uint16_t *letters, int length, Languages languages, int32_t *spelled) {
    uint16_t sums[MAX_LANGUAGES];
    const uint8_t *rows[MAX_WORD + 1];
    uint32_t before = 0, previous = 0;
    for (int i = 0; i <= length; i++) {
        uint32_t symbol = i < length ? MIN(letters[i] % 32u, ASCII_SYMBOLS - 1u) : 0;
        rows[i] = model->ascii_triples + ((before * ASCII_SYMBOLS + previous) * ASCII_SYMBOLS + symbol) * model->row_width;
        before = previous, previous = symbol;
    }
    for (int first = 0; first < model->row_width; first += 16) {
        uint16_t vector[16] = {0};
        for (int i = 0; i <= length; i++)
            for (int lane = 0; lane < 16; lane++) vector[lane] += rows[i][first + lane];
        memcpy(sums + first, vector, sizeof vector);
    }
    for (int place = 0; place < languages.count; place++)
        spelled[place] = sums[languages.list[place]] + (int32_t)model->languages[languages.list[place]].unlisted_cost;
}

static void spell(const Model *model, const uint16_t *letters, int length, Languages languages, int32_t *spelled) {
    for (int place = 0; place < languages.count; place++) {
        const LanguageRecord *record = &model->languages[languages.list[place]];
        const uint8_t *triples = model->triples + record->first_triple;
        uint32_t size = record->symbol_count, cost = record->unlisted_cost, previous = 0, context = 0;
        for (int i = 0; i < length; i++) {
            uint32_t share_and_symbol = page_entry(model, languages.list[place], letters[i]);
            uint32_t symbol = share_and_symbol & 0xFF;
            cost += (share_and_symbol >> 8) + triples[context + symbol];
            context = (previous * size + symbol) * size;
            previous = symbol;
        }
        spelled[place] = (int32_t)(cost + triples[context]);
    }
}

void add_letter_costs(const Model *model, const uint16_t *run, int run_length, Languages languages, Habits *habits,
                      int32_t *costs) {
    uint16_t letters[MAX_WORD], all_bits = 0;
    int length = 0;
    for (int i = 0; i < run_length; i++)
        if (i < 2 || run[i] != run[i - 1] || run[i] != run[i - 2]) all_bits |= letters[length++] = run[i];
    uint32_t hash = word_hash(model, letters, length);
    const uint32_t *entry = model->lexicon + model->buckets[hash >> 16];
    const uint32_t *end = model->lexicon + model->buckets[(hash >> 16) + 1];
    PREFETCH(entry); /* it is seldom in the cache, and the triples give it time to arrive */
    int32_t spelled[MAX_LANGUAGES];
    (all_bits < 0x80 ? spell_ascii : spell)(model, letters, length, languages, spelled);
    for (; entry < end; entry++) {
        if (*entry >> 16 != (hash & 0xFFFF)) continue;
        int language = *entry >> 8 & 0xFF;
        const uint8_t *found = language < languages.count && languages.list[language] == language
                                   ? languages.list + language
                                   : memchr(languages.list, language, (size_t)languages.count);
        if (found) spelled[found - languages.list] = MIN(spelled[found - languages.list], (int32_t)(*entry & 0xFF));
    }
    int32_t most = recall(habits, hash) ? model->tuning.repeat_word_cost : INT32_MAX;
    int32_t stutter = model->tuning.repeat_cost * (run_length - length);
    for (int place = 0; place < languages.count; place++) costs[place] += MIN(spelled[place], most) + stutter;
}

int32_t word_costs(const Model *model, const uint16_t *chars, int length, bool beside_number, Languages languages,
                   Habits *habits, int32_t *costs) {
    const uint32_t any_neighbour = 0xFFFFu << 16;
    int32_t repeat_cost = model->tuning.repeat_cost, shared = 0, lowest = INT32_MAX;
    uint32_t context = beside_number ? DIGIT_SHAPE * SHAPE_COUNT : 0, pair = 0;
    memset(costs, 0, (size_t)languages.count * sizeof *costs);
    for (int at = 0, run_end = 0; at <= length; at++) {
        uint16_t character = at < length ? chars[at] : ' ';
        uint32_t shape = model->shapes[character];
        bool is_notable = character >= 0x80 && shape != DAMAGE_SHAPE;
        context = (context * SHAPE_COUNT + shape) % (SHAPE_COUNT * SHAPE_COUNT * SHAPE_COUNT);
        pair = pair << 16 | (is_notable ? character : shape);
        int32_t step = model->shape_costs[context];
        if (at < run_end) {
            shared += step;
            continue;
        }
        bool is_repeat = pair & 0xFF80FF80 && recall(habits, pair);
        if (at < length && is_letter(model, character)) {
            for (run_end = at + 1; run_end < length && is_letter(model, chars[run_end]);) run_end++;
            add_letter_costs(model, chars + at, run_end - at, languages, habits, costs);
        } else if (is_notable) {
            bool is_mixed = shape == SYMBOL_SHAPE || shape == CJK_MARK_SHAPE;
            bool is_familiar = recall(habits, any_neighbour | (is_mixed ? character : MIN(shape, FIRST_DRAWING_SHAPE)));
            int32_t discount = is_repeat ? 2 * UINT8_MAX : is_familiar ? model->tuning.familiar_discount : 0;
            for (int place = 0; place < languages.count; place++) {
                int32_t cost = step + (int32_t)(page_entry(model, languages.list[place], character) >> 8);
                costs[place] += MAX(MIN(cost, repeat_cost), cost - discount);
            }
            continue;
        } else {
            shared += (int32_t)(page_entry(model, 0, character) >> 8); /* the same in every language */
        }
        shared += is_repeat ? MIN(step, repeat_cost) : step;
    }
    for (int place = 0; place < languages.count; place++) lowest = MIN(lowest, costs[place]);
    for (int place = 0; place < languages.count; place++) costs[place] += shared;
    return lowest + shared;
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
        Languages all = {model->all_languages, model->language_count};
        int32_t lowest = word_costs(model, chars, count, false, all, NULL, costs);
        int32_t switching = model->tuning.switch_cost + model->tuning.switch_cost_per_letter * length;
        int32_t foreign = MIN(lowest + switching, costs[model->english] + switching / 2);
        for (int language = 0; language < model->language_count; language++)
            totals[language] += MIN(costs[language], foreign);
        total_length += length;
    }
    return total_length;
}
