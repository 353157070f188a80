/* sequences.py, distribution.py and word_costs.py, fused so that each character is looked up once. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-loop-unroll-and-jam") /* which would leave the sums of rows scalar */
#endif
#include <string.h>

#include "kernel.h"

#ifdef __GNUC__
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) (void)(address)
#endif

/* Costs are wanted only before the look ahead, when a sample has under MAX_WORDS + MAX_WORD non-ASCII bytes. */
enum { MAX_PAIRS = 1024 };

int read_pairs(const Model *model, Sample *sample, int32_t *costs) {
    const Tuning *tuning = &model->tuning;
    uint8_t seen[BYTE_CLASS_COUNT * BYTE_CLASS_COUNT / 8] = {0};
    uint16_t pairs[MAX_PAIRS];
    int distinct = 0, width = model->pair_row_width & ~15; /* the mask tells the compiler of whole vectors */
    for (Word *word = sample->words; word < sample->words + sample->count; word++) {
        int high = 0, fresh = 0;
        uint8_t first = ' ', second;
        for (int i = 0; i <= word->length; i++, first = second) { /* with no branch to mispredict */
            second = i < word->length ? word->data[i] : ' ';
            unsigned pair = model->byte_classes[first] * BYTE_CLASS_COUNT + model->byte_classes[second];
            int counts = (first | second) >> 7, is_new = counts & ~seen[pair / 8] >> pair % 8;
            seen[pair / 8] |= (uint8_t)(counts << pair % 8);
            pairs[distinct % MAX_PAIRS] = (uint16_t)pair;
            const uint8_t *row = model->pairs + (pair & -is_new) * width;
            PREFETCH(row), PREFETCH(row + width - 1);
            distinct += is_new;
            high += second >> 7;
            fresh += second >> 7 & is_new;
        }
        word->noise = tuning->noise_edge_cost + tuning->noise_high_cost * fresh +
                      tuning->noise_repeat_cost * (high - fresh) + tuning->noise_ascii_cost * (word->length - high);
    }
    if (!costs) return distinct;
    memset(costs, 0, MAX_ENCODINGS * sizeof *costs);
    for (int done = 0; done < distinct; done += 256) {
        uint16_t sums[MAX_ENCODINGS] = {0}; /* wide enough for 256 rows, and twice as fast to add */
        for (int i = done; i < MIN(distinct, done + 256); i++) {
            const uint8_t *row = model->pairs + pairs[i] * width;
            for (int encoding = 0; encoding < width; encoding++) sums[encoding] += row[encoding];
        }
        for (int encoding = 0; encoding < width; encoding++) costs[encoding] += sums[encoding];
    }
    return distinct;
}

static inline bool is_letter(const Model *model, uint16_t character) {
    return (uint8_t)(model->shapes[character] - 1) < IDEOGRAPH_SHAPE;
}

/* `history` is NULL where repeats get no discount. */
static inline bool check_and_add(History *history, uint32_t key) {
    if (!history) return false;
    uint32_t *place = &history->keys[key * 0x9E3779B1u >> (32 - HISTORY_BITS)];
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

/* One row for each letter, and one for the word's end. */
static inline void find_ascii_rows(const Model *model, const uint16_t *letters, int length, const uint8_t **rows) {
    uint32_t before = 0, previous = 0;
    for (int i = 0; i <= length; i++) {
        uint32_t symbol = i < length ? MIN(letters[i] % 32u, ASCII_SYMBOLS - 1u) : 0;
        uint32_t triple = (before * ASCII_SYMBOLS + previous) * ASCII_SYMBOLS + symbol;
        rows[i] = model->ascii_triples + triple * (uint32_t)model->row_width;
        before = previous, previous = symbol;
    }
}

static void spell_ascii(const Model *model, const uint16_t *letters, int length, Languages languages,
                        int32_t *spelled) {
    const uint8_t *rows[MAX_WORD + 1];
    find_ascii_rows(model, letters, length, rows);
    if (languages.count < model->language_count) {
        for (int place = 0; place < languages.count; place++) {
            spelled[place] = model->unlisted_costs[languages.list[place]];
            for (int i = 0; i <= length; i++) spelled[place] += rows[i][languages.list[place]];
        }
        return;
    }
    uint16_t sums[MAX_LANGUAGES]; /* no word is long enough to overflow them */
    memcpy(sums, model->unlisted_costs, sizeof sums);
    for (int i = 0; i <= length; i++)
        for (int language = 0; language < (model->row_width & ~15); language++) sums[language] += rows[i][language];
    for (int language = 0; language < (model->row_width & ~15); language++) spelled[language] = sums[language];
}

/* In Turkish, a capital I is not the i of `ascii_triples`. */
static inline bool has_ascii_row(uint16_t letter) { return letter < 0x80 && letter != 'I'; }

/* Most triples of a Western word are ASCII, and one row has those for all languages. For the other triples,
 * this finds a batch before it reads any, so that their cache misses overlap. */
static void spell(const Model *model, const uint16_t *letters, int length, Languages languages, int32_t *spelled) {
    enum { BATCH = 16 }; /* languages */
    const uint8_t *rows[MAX_WORD + 1], *found[BATCH * (MAX_WORD + 1)];
    bool is_ascii[MAX_WORD + 1]; /* for the triple that ends at each place */
    int row_count = 0, first = length, last = 0; /* the first and last place of the other triples */
    find_ascii_rows(model, letters, length, rows);
    for (int i = 0, ascii_run = 2; i <= length; i++) {
        ascii_run = i == length || has_ascii_row(letters[i]) ? ascii_run + 1 : 0;
        if ((is_ascii[i] = ascii_run >= 3)) PREFETCH(rows[row_count++] = rows[i]);
        else first = MIN(first, i), last = i;
    }
    for (int batch = 0; batch < languages.count; batch += BATCH) {
        int end = MIN(batch + BATCH, languages.count);
        const uint8_t **next = found;
        for (int place = batch; place < end; place++) {
            const LanguageRecord *record = &model->languages[languages.list[place]];
            const uint8_t *triples = model->triples + record->first_triple;
            uint32_t size = record->symbol_count, cost = record->unlisted_cost, previous = 0, context = 0;
            for (int i = MAX(first - 2, 0); i <= last; i++) {
                uint32_t share_and_symbol = i < length ? page_entry(model, languages.list[place], letters[i]) : 0;
                uint32_t symbol = share_and_symbol & 0xFF;
                if (!is_ascii[i]) {
                    cost += share_and_symbol >> 8;
                    PREFETCH(*next++ = triples + context + symbol);
                }
                context = (previous * size + symbol) * size;
                previous = symbol;
            }
            spelled[place] = (int32_t)cost;
        }
        next = found;
        for (int place = batch; place < end; place++) {
            int32_t cost = spelled[place];
            for (int i = 0; i < row_count; i++) cost += rows[i][languages.list[place]];
            for (int i = row_count; i <= length; i++) cost += **next++;
            spelled[place] = cost;
        }
    }
}

/* For a word of ASCII letters. */
void prefetch_word(const Model *model, const uint16_t *letters, int length) {
    const uint8_t *rows[MAX_WORD + 1];
    find_ascii_rows(model, letters, length, rows);
    for (int i = 0; i <= length; i++) PREFETCH(rows[i]), PREFETCH(rows[i] + model->row_width - 1);
    PREFETCH(model->lexicon + model->buckets[word_hash(model, letters, length) >> 16]);
}

void add_letter_costs(const Model *model, const uint16_t *run, int run_length, Languages languages, History *history,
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
    bool is_all = languages.count == model->language_count, is_spelled = all_bits < 0x80 || is_all;
    if (is_spelled) (all_bits < 0x80 ? spell_ascii : spell)(model, letters, length, languages, spelled);
    uint8_t places[MAX_LANGUAGES], listed[MAX_LANGUAGES];
    int32_t found = 0, lowest = INT32_MAX;
    for (; entry < end && found < MAX_LANGUAGES; entry++) {
        if (*entry >> 16 != (hash & 0xFFFF)) continue;
        int language = *entry >> 8 & 0xFF;
        const uint8_t *place = is_all && language < languages.count
                                   ? languages.list + language
                                   : memchr(languages.list, language, (size_t)languages.count);
        if (!place) continue;
        places[found] = (uint8_t)(place - languages.list), listed[found] = (uint8_t)*entry;
        lowest = MIN(lowest, listed[found]);
        found++;
    }
    if (!is_spelled && lowest > model->tuning.common_word_cost) spell(model, letters, length, languages, spelled);
    else if (!is_spelled)
        for (int place = 0; place < languages.count; place++) spelled[place] = lowest + model->tuning.loan_cost;
    for (int i = 0; i < found; i++) spelled[places[i]] = MIN(spelled[places[i]], listed[i]);
    int32_t most = check_and_add(history, hash) ? model->tuning.repeat_word_cost : INT32_MAX;
    int32_t repeats_cost = model->tuning.repeat_cost * (run_length - length);
    for (int place = 0; place < languages.count; place++) costs[place] += MIN(spelled[place], most) + repeats_cost;
}

int32_t word_costs(const Model *model, const uint16_t *chars, int length, bool beside_number, Languages languages,
                   History *history, int32_t *costs) {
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
        bool is_repeat = pair & 0xFF80FF80 && check_and_add(history, pair);
        if (at < length && is_letter(model, character)) {
            for (run_end = at + 1; run_end < length && is_letter(model, chars[run_end]);) run_end++;
            add_letter_costs(model, chars + at, run_end - at, languages, history, costs);
        } else if (is_notable) {
            bool is_mixed = shape == SYMBOL_SHAPE || shape == CJK_MARK_SHAPE;
            bool is_familiar = check_and_add(history, any_neighbour | (is_mixed ? character : MIN(shape, FIRST_DRAWING_SHAPE)));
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

int64_t misfit(const Model *model, Span sample, int encoding, uint8_t language, uint8_t letter_cost) {
    const Tuning *tuning = &model->tuning;
    int64_t total = 0;
    for (const uint8_t *at = sample.start; at < sample.end;) {
        Span word = {at, at};
        while (word.end < sample.end && *word.end != ' ') word.end++;
        at = word.end + (word.end < sample.end);
        uint16_t chars[MAX_WORD];
        int32_t count = read_characters(model, encoding, word, true, chars), letters = 0, non_ascii = 0, cost;
        bool has_references = false;
        for (int i = 0; i < count; i++) {
            letters += is_letter(model, chars[i]);
            non_ascii += chars[i] >= 0x80;
            has_references |= chars[i] == PLACEHOLDER;
        }
        if (!letters || has_references) continue;
        word_costs(model, chars, count, false, (Languages){&language, 1}, NULL, &cost);
        int32_t plausible = letter_cost * (letters + 1) + tuning->misfit_symbol_cost * (count - letters);
        int32_t excess = MIN(cost - plausible - tuning->misfit_slack, tuning->misfit_word_limit);
        total += MAX(-tuning->misfit_credit * non_ascii, excess);
    }
    return total;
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
