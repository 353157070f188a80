/* language.py. It reads words only as they are needed, where that has generators. */
#include <string.h>

#include "kernel.h"

enum { BIT = 8, FOREIGN_SYMBOL = 1, UNSCORED = INT16_MAX };
enum { MOST_PARTS = 32, SHORTEST_PART = 64, PART_STRIDE = 4, LONGEST_WORD = 24, WORDS_PER_CHECK = 8, MOST_WORDS = 64 };
enum { SAFE_MARGIN = 16 * BIT, MAX_VOTE = 6 * BIT, KNOWN_PRIOR = 14 * BIT, SAFE_VOTE = 22 * BIT };
enum { NAME_GAIN_DIVISOR = 3, NAME_LOSS_DIVISOR = 8 };

typedef struct { const uint16_t *chars; int length; } Text;
typedef struct { int at, end; } Part;

typedef struct {
    uint16_t letters[LONGEST_WORD];
    int length, best;
    bool is_ascii;
    int16_t costs[MAX_LANGUAGES];
} ScoredWord;

typedef struct {
    ScoredWord words[MOST_WORDS];
    int count;
    int32_t totals[MAX_LANGUAGES];
    uint8_t seen_letters[PLANE_SIZE / 8];
} Tally;

static inline bool is_ideograph(const Model *model, uint16_t c) { return model->shapes[c] == IDEOGRAPH_SHAPE; }
static inline bool is_letter(const Model *model, uint16_t c) { return (uint8_t)(model->shapes[c] - 1) < IDEOGRAPH_SHAPE; }

static inline bool is_vowel_point(uint16_t c) {
    return (c >= 0x591 && c <= 0x5C2) || c == 0x640 || (c >= 0x64B && c <= 0x652);
}

static inline uint8_t symbol_of(const Model *model, int language, uint16_t c) {
    return (uint8_t)model->pages[model->page_index[(c >> 8) * model->language_count + language] * 256 + (c & 0xFF)];
}

static int word_end(const Model *model, Text text, int start) {
    int at = start, end = MIN(text.length, start + LONGEST_WORD);
    bool kind = is_ideograph(model, text.chars[start]);
    while (at < end && is_letter(model, text.chars[at]) && is_ideograph(model, text.chars[at]) == kind) at++;
    return at;
}

static bool is_repeat(const Model *model, const Tally *tally, const ScoredWord *word) {
    if (is_ideograph(model, word->letters[0])) {
        int seen = 0;
        for (int i = 0; i < word->length; i++) seen += tally->seen_letters[word->letters[i] / 8] >> word->letters[i] % 8 & 1;
        return 2 * seen > word->length;
    }
    for (const ScoredWord *other = tally->words; other < word; other++)
        if (other->length == word->length && !memcmp(other->letters, word->letters, sizeof word->letters)) return true;
    return false;
}

/* Puts the part's next new word after the tally's last. */
static bool find_word(const Model *model, Text text, Part *part, Tally *tally) {
    ScoredWord *word = &tally->words[tally->count];
    while (part->at < part->end) {
        int start = part->at++;
        if (!is_letter(model, text.chars[start])) continue;
        part->at = word_end(model, text, start);
        uint16_t before = start ? text.chars[start - 1] : ' ', all_bits = 0;
        memset(word->letters, 0, sizeof word->letters);
        word->length = 0;
        for (int at = start; at < part->at; at++)
            if (!is_vowel_point(text.chars[at])) all_bits |= word->letters[word->length++] = text.chars[at];
        word->is_ascii = all_bits < 0x80;
        bool is_code = word->is_ascii && before != ' ' && before && before < 0x80 && strchr("#$%&./=@\\_", before);
        if (!word->length || is_code || is_repeat(model, tally, word)) continue;
        for (int i = 0; i < word->length; i++) tally->seen_letters[word->letters[i] / 8] |= (uint8_t)(1 << word->letters[i] % 8);
        return true;
    }
    return false;
}

static void score_word(const Model *model, ScoredWord *word, int32_t *totals) {
    uint16_t highest = 0;
    for (int i = 0; i < word->length; i++) highest = MAX(highest, word->letters[i]);
    uint8_t list[MAX_LANGUAGES];
    Languages languages = {model->all_languages, model->language_count};
    if (!word->is_ascii) {
        languages = (Languages){list, 0};
        for (int language = 0; language < model->language_count; language++) {
            list[languages.count] = (uint8_t)language;
            languages.count += symbol_of(model, language, highest) != FOREIGN_SYMBOL;
        }
    }
    word->best = -1;
    for (int language = 0; language < MAX_LANGUAGES; language++) word->costs[language] = UNSCORED;
    if (!languages.count) return;
    int32_t costs[MAX_LANGUAGES];
    int32_t lowest = word_costs(model, word->letters, word->length, false, languages, NULL, costs);
    for (int place = languages.count; place--;) {
        word->costs[languages.list[place]] = (int16_t)MIN(costs[place], UNSCORED);
        if (costs[place] == lowest) word->best = languages.list[place];
    }
    int weight = is_ideograph(model, highest) ? 3 * word->length : word->length;
    int32_t switching = model->tuning.switch_cost + model->tuning.switch_cost_per_letter * weight;
    int32_t foreign = MIN(lowest + switching, word->costs[model->english] + switching / 2);
    for (int language = 0; language < model->language_count; language++)
        totals[language] += MIN(word->costs[language], foreign);
}

static int vote(const Model *model, const LanguageHints *hints, const ScoredWord *word, int language) {
    uint16_t first = word->letters[0];
    if (word->best < 0) return -MAX_VOTE * word->length;
    if (is_ideograph(model, first)) return word->costs[language] < UNSCORED ? MAX_VOTE * word->length : 0;
    if (word->length < 2 || (word->best == model->english && language != model->english)) return 0;
    if (word->is_ascii && symbol_of(model, language, 'a') == symbol_of(model, language, 'e')) return 0;
    bool is_foreign = symbol_of(model, language, first) == FOREIGN_SYMBOL;
    int judge = is_foreign ? word->best : language;
    int fit = hints->letter_costs[judge] * (word->length + 1) - word->costs[judge];
    fit = MAX(-MAX_VOTE, MIN(fit, is_foreign ? 0 : MAX_VOTE));
    return model->folded[first] == first ? fit : fit / (fit > 0 ? NAME_GAIN_DIVISOR : NAME_LOSS_DIVISOR);
}

static int leader(const Model *model, const LanguageHints *hints, const Tally *tally, bool *is_safe) {
    int32_t lowest = INT32_MAX, votes = KNOWN_PRIOR;
    int best = 0, close = 0;
    for (int language = 0; language < model->language_count; language++) lowest = MIN(lowest, tally->totals[language]);
    for (int language = 0; language < model->language_count; language++)
        close += tally->totals[language] < lowest + SAFE_MARGIN;
    while (tally->totals[best] > lowest) best++;
    bool has_letters = false;
    for (const ScoredWord *word = tally->words; word < tally->words + tally->count; word++) {
        votes += vote(model, hints, word, best);
        has_letters |= word->best >= 0;
    }
    *is_safe = close == 1 && votes >= SAFE_VOTE;
    return has_letters && votes > 0 ? best : -1;
}

int best_language(const Model *model, int encoding, Span visible, const LanguageHints *hints) {
    uint16_t chars[MAX_VISIBLE];
    visible.end = visible.start + MIN(visible.end - visible.start, MAX_VISIBLE);
    Text text = {chars, read_text(model, encoding, visible, chars)};

    Part parts[MOST_PARTS];
    int part_count = 0, size = MAX(SHORTEST_PART, text.length / MOST_PARTS + 1);
    for (int first = 0; first < PART_STRIDE; first++)
        for (int start = first * size; start < text.length; start += PART_STRIDE * size) {
            bool is_inside_word = start && is_letter(model, chars[start - 1]);
            int at = is_inside_word ? word_end(model, text, start - 1) : start;
            parts[part_count++] = (Part){at, MIN(start + size, text.length)};
        }

    Tally tally;
    tally.count = 0;
    memset(tally.seen_letters, 0, sizeof tally.seen_letters);
    for (int language = 0; language < model->language_count; language++) tally.totals[language] = hints->priors[language];
    bool is_safe;
    for (int before = -1; tally.count > before;) {
        before = tally.count;
        for (Part *part = parts; part < parts + part_count; part++) {
            if (!find_word(model, text, part, &tally)) continue;
            score_word(model, &tally.words[tally.count++], tally.totals);
            if (tally.count % WORDS_PER_CHECK) continue;
            int best = leader(model, hints, &tally, &is_safe);
            if (is_safe || tally.count == MOST_WORDS) return best;
        }
    }
    return leader(model, hints, &tally, &is_safe);
}
