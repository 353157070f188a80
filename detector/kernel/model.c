/* Takes the tables of model.py, and checks every index in them once, so that the loops need not. */
#include <string.h>

#include "kernel.h"

enum {
    ENCODINGS, PRIORS, STATES, BYTE_CLASSES, PAIRS, LANGUAGES, PAGE_INDEX, PAGES,
    TRIPLES, ASCII_TRIPLES, SHAPES, SHAPE_COSTS, FOLDED, BUCKETS, LEXICON, SOFT_MIN, NAMED_LETTERS,
};
/* Small enough that no sum over a sample overflows 32 bits. */
enum { MAX_COST = 1 << 13, MAX_PAGES = 4096 };

#define REQUIRE(condition, problem) do { if (!(condition)) return problem; } while (0)

static size_t size_of(Span span) { return (size_t)(span.end - span.start); }

static size_t row_width(size_t count) { return (count + 15) / 16 * 16; }

static bool all_below(Span span, uint8_t limit) {
    uint8_t highest = 0;
    for (const uint8_t *at = span.start; at < span.end; at++) highest = MAX(highest, *at);
    return highest < limit;
}

static const char *check_sizes(const Span *tables) {
    static const size_t fixed[TABLE_COUNT] = {
        [BYTE_CLASSES] = 256,
        [SHAPES] = PLANE_SIZE,
        [SHAPE_COSTS] = SHAPE_COUNT * SHAPE_COUNT * SHAPE_COUNT,
        [FOLDED] = PLANE_SIZE * sizeof(uint16_t),
        [BUCKETS] = (LEXICON_BUCKETS + 1) * sizeof(uint32_t),
        [SOFT_MIN] = SOFT_MIN_SIZE,
    };
    for (int table = 0; table < TABLE_COUNT; table++) {
        REQUIRE(!fixed[table] || size_of(tables[table]) == fixed[table], "a table has the wrong size");
        REQUIRE((uintptr_t)tables[table].start % sizeof(uint32_t) == 0, "a table is not aligned");
    }
    size_t encodings = size_of(tables[ENCODINGS]) / sizeof(EncodingRecord);
    size_t languages = size_of(tables[LANGUAGES]) / sizeof(LanguageRecord);
    REQUIRE(encodings >= 2 && encodings <= MAX_ENCODINGS, "too few or too many encodings");
    REQUIRE(languages >= 1 && languages <= MAX_LANGUAGES, "too few or too many languages");
    REQUIRE(size_of(tables[PAIRS]) == BYTE_CLASS_COUNT * BYTE_CLASS_COUNT * row_width(encodings),
            "the byte pairs have the wrong size");
    REQUIRE(size_of(tables[NAMED_LETTERS]) % sizeof(NamedLetter) == 0, "the named letters are cut short");
    REQUIRE(size_of(tables[PAGE_INDEX]) == languages * 256 * sizeof(uint16_t), "the page index has the wrong size");
    REQUIRE(size_of(tables[ASCII_TRIPLES]) == ASCII_SYMBOLS * ASCII_SYMBOLS * ASCII_SYMBOLS * row_width(languages),
            "the triples of ASCII have the wrong size");
    REQUIRE(all_below(tables[BYTE_CLASSES], BYTE_CLASS_COUNT), "a byte class is out of range");
    REQUIRE(all_below(tables[SHAPES], SHAPE_COUNT), "a shape is out of range");
    return NULL;
}

static const char *check_encodings(const Model *model, const Span *tables) {
    size_t state_count = size_of(tables[STATES]) / (256 * sizeof(uint16_t));
    size_t prior_count = size_of(tables[PRIORS]) / sizeof(Prior);
    uint64_t priors_used = 0;
    for (int number = 0; number < model->encoding_count; number++) {
        const EncodingRecord *record = &model->encodings[number];
        REQUIRE(record->start_state < state_count && record->start_state <= LAST_STATE - FIRST_STATE,
                "a start state is out of range");
        REQUIRE(record->cost <= MAX_COST, "an encoding's cost is out of range");
        uint64_t most = record->prior_count_with_references;
        REQUIRE(record->prior_count && record->prior_count <= most && record->first_prior + most <= prior_count,
                "an encoding's priors are out of range");
        priors_used += most;
    }
    REQUIRE(priors_used <= MAX_PRIORS, "too many pairs of language and encoding");
    for (size_t i = 0; i < prior_count; i++)
        REQUIRE(model->priors[i].language < model->language_count, "a prior's language is out of range");
    bool is_outside = false;
    for (size_t i = 0; i < state_count * 256; i++)
        is_outside |= (model->states[i] >= FIRST_STATE + state_count) & (model->states[i] <= LAST_STATE);
    return is_outside ? "a next state is out of range" : NULL;
}

static const char *check_languages(const Model *model, const Span *tables) {
    size_t page_count = size_of(tables[PAGES]) / (256 * sizeof(uint16_t));
    uint8_t highest_symbol[MAX_PAGES] = {0};
    REQUIRE(page_count <= MAX_PAGES, "too many pages");
    for (size_t page = 0; page < page_count; page++)
        for (size_t i = 0; i < 256; i++)
            highest_symbol[page] = MAX(highest_symbol[page], (uint8_t)model->pages[page * 256 + i]);
    for (int number = 0; number < model->language_count; number++) {
        const LanguageRecord *record = &model->languages[number];
        uint64_t size = record->symbol_count;
        REQUIRE(size <= 256 && record->first_triple + size * size * size <= size_of(tables[TRIPLES]),
                "a language's triples are out of range");
        REQUIRE(record->unlisted_cost <= 255, "a language's cost is out of range");
        for (int i = 0; i < 256; i++) {
            uint16_t page = model->page_index[i * model->language_count + number];
            REQUIRE(page < page_count && highest_symbol[page] < size, "a page or symbol is out of range");
        }
    }
    for (int bucket = 0; bucket < LEXICON_BUCKETS; bucket++)
        REQUIRE(model->buckets[bucket] <= model->buckets[bucket + 1], "the lexicon's buckets are out of order");
    REQUIRE(model->buckets[LEXICON_BUCKETS] <= size_of(tables[LEXICON]) / sizeof(uint32_t),
            "the lexicon is cut short");
    return NULL;
}

static const char *load_tuning(Tuning *tuning, Span span) {
    int32_t fields[sizeof(Tuning) / sizeof(int32_t)];
    REQUIRE(size_of(span) == sizeof fields, "the tuning does not match this build of the kernel");
    memcpy(fields, span.start, sizeof fields);
    memcpy(tuning, span.start, sizeof fields);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        REQUIRE(fields[i] >= 0 && fields[i] <= MAX_COST, "a tuning value is out of range");
    REQUIRE(tuning->sample_bytes + tuning->look_ahead_words <= MAX_WORDS, "the sample is too large");
    REQUIRE(tuning->visible_bytes <= MAX_VISIBLE, "too much visible text");
    REQUIRE(tuning->context_bytes <= tuning->sample_bytes, "a full sample must need no context");
    REQUIRE(tuning->context_words <= MAX_CONTEXT_WORDS, "too many context words");
    REQUIRE(tuning->markup_quarters <= 4 && tuning->noise_high_cost <= 255 && tuning->noise_ascii_cost <= 255 &&
                tuning->noise_repeat_cost <= 255 && tuning->repeat_cost <= 255 &&
                tuning->utf8_discount <= MIN(tuning->noise_repeat_cost, tuning->noise_high_cost),
            "a weight is out of range");
    return NULL;
}

const char *load_model(Model *model, const Span tables[TABLE_COUNT], Span tuning, int english, bool use_vectors) {
    const char *problem = check_sizes(tables);
    if (problem) return problem;
#define TABLE(name) ((const void *)tables[name].start)
    *model = (Model){
        .encodings = TABLE(ENCODINGS), .priors = TABLE(PRIORS), .states = TABLE(STATES),
        .byte_classes = TABLE(BYTE_CLASSES), .pairs = TABLE(PAIRS), .languages = TABLE(LANGUAGES),
        .page_index = TABLE(PAGE_INDEX), .pages = TABLE(PAGES), .triples = TABLE(TRIPLES),
        .ascii_triples = TABLE(ASCII_TRIPLES),
        .shapes = TABLE(SHAPES), .shape_costs = TABLE(SHAPE_COSTS), .folded = TABLE(FOLDED),
        .buckets = TABLE(BUCKETS), .lexicon = TABLE(LEXICON), .soft_min = TABLE(SOFT_MIN),
        .named_letters = TABLE(NAMED_LETTERS), .named_letter_count = size_of(tables[NAMED_LETTERS]) / sizeof(NamedLetter),
        .encoding_count = (int)(size_of(tables[ENCODINGS]) / sizeof(EncodingRecord)),
        .language_count = (int)(size_of(tables[LANGUAGES]) / sizeof(LanguageRecord)),
        .english = english,
        .scan = choose_scanner(use_vectors),
    };
    model->pair_row_width = (int)row_width((size_t)model->encoding_count);
    model->row_width = (int)row_width((size_t)model->language_count);
    REQUIRE(english >= 0 && english < model->language_count, "English is out of range");
    for (int language = 0; language < MAX_LANGUAGES; language++) model->all_languages[language] = (uint8_t)language;
    if ((problem = check_encodings(model, tables)) || (problem = check_languages(model, tables))) return problem;
    for (int language = 0; language < model->language_count; language++)
        model->unlisted_costs[language] = (uint16_t)model->languages[language].unlisted_cost;
    return load_tuning(&model->tuning, tuning);
}
