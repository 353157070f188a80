/* The detector's loops. They walk the model's tables and hold no policy: all thresholds come in as Tuning.
 *
 * Each file follows the Python module that its first comment names, and gives the same numbers. Read that first.
 * Nothing here allocates, or writes to anything shared, so any number of threads may call it. */
#ifndef UNBAKE_KERNEL_H
#define UNBAKE_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* The file format: model.py */
enum {
    MAX_ENCODINGS = 128,
    MAX_LANGUAGES = 128,
    UTF8 = 0,
    PLANE_SIZE = 0x10000,
    BYTE_CLASS_COUNT = 160,
    SHAPE_COUNT = 32,
    IDEOGRAPH_SHAPE = 6, /* the last of the letter shapes */
    DIGIT_SHAPE = 7,
    DAMAGE_SHAPE = 8,
    SYMBOL_SHAPE = 9,
    CJK_MARK_SHAPE = 10,
    FIRST_DRAWING_SHAPE = 24,
    ASCII_SYMBOLS = 27,
    LEXICON_BUCKETS = 0x10000,
    SOFT_MIN_SIZE = 64,
    FIRST_STATE = 0xD800,
    LAST_STATE = 0xDFFF,
    ASTRAL = 0xFFFC,
    ILLEGAL = 0xFFFD,
    CUT = 0xFFFF,
    TABLE_COUNT = 17,
};

/* The sizes of our buffers. load_model refuses a model or tuning that could overrun them. */
enum { MAX_WORD = 64, MAX_WORDS = 272, MAX_CONTEXT_WORDS = 32, MAX_PRIORS = 2048, MAX_VISIBLE = 8192 };

typedef enum { NOT_UTF8, DAMAGED_UTF8, SOUND_UTF8 } Utf8Validity;

typedef struct { const uint8_t *start, *end; } Span;

typedef struct {
    uint32_t start_state, single_byte, display, cost, first_prior, prior_count, prior_count_with_references;
} EncodingRecord;
typedef struct { uint32_t first_triple, symbol_count, unlisted_cost; } LanguageRecord;
typedef struct { uint16_t language, cost; } Prior;
typedef struct { uint8_t name[8]; uint32_t code; } NamedLetter;

/* The fields of tuning.py, in the same order */
typedef struct {
    int32_t control_window, census_bytes, census_errors;
    int32_t sample_bytes, markup_bytes, look_ahead_words, look_ahead_gap;
    int32_t byte_credit, text_charge, markup_charge, repeat_charge, markup_quarters, context_words, context_bytes;
    int32_t pair_margin, pair_margin_per_pair, noise_margin, safe_margin;
    int32_t repeat_cost, repeat_word_cost, familiar_discount;
    int32_t loan_cost, common_word_cost, english_cost, context_limit, context_word_limit;
    int32_t paste_cost, paste_cost_per_byte;
    int32_t noise_edge_cost, noise_high_cost, noise_repeat_cost, noise_ascii_cost, noise_word_cost, noise_again_cost;
    int32_t damage_cost, utf8_discount, noise_prior;
    int32_t misfit_slack, misfit_symbol_cost, misfit_word_limit, misfit_credit;
    int32_t switch_cost, switch_cost_per_letter, visible_bytes;
} Tuning;

/* Non-ASCII byte values, laid out for a vector lookup: bit (byte >> 4 & 7) of rows[byte & 15]. */
typedef struct { uint8_t rows[16]; } ByteSet;

static inline bool set_has(const ByteSet *set, uint8_t byte) {
    return byte >= 0x80 && set->rows[byte & 15] >> (byte >> 4 & 7) & 1;
}
static inline void set_add(ByteSet *set, uint8_t byte) { set->rows[byte & 15] |= (uint8_t)(1 << (byte >> 4 & 7)); }
static inline void set_remove(ByteSet *set, uint8_t byte) {
    if (byte >= 0x80) set->rows[byte & 15] &= (uint8_t)~(1 << (byte >> 4 & 7));
}
static inline bool is_digit(uint8_t byte) { return (uint8_t)(byte - '0') < 10; }
static inline bool is_alpha(uint8_t byte) { return (uint8_t)((byte | 0x20) - 'a') < 26; }

/* Three bytes in a row, each compared with bit 0x20 set. The second and third have alternatives. */
typedef struct { uint8_t first, second[2], third[3]; } Trio;

/* Each returns the first match, or `end`. */
typedef struct {
    const char *name;
    const uint8_t *(*non_ascii)(const uint8_t *at, const uint8_t *end);
    const uint8_t *(*member)(const uint8_t *at, const uint8_t *end, const ByteSet *set);
    const uint8_t *(*trio)(const uint8_t *at, const uint8_t *end, const Trio *trio);
} Scanner;

typedef struct {
    const EncodingRecord *encodings;
    const Prior *priors;
    const uint16_t *states;
    const uint8_t *byte_classes, *pairs;
    const LanguageRecord *languages;
    const uint16_t *page_index, *pages;
    const uint8_t *triples, *ascii_triples, *shapes, *shape_costs;
    const uint16_t *folded;
    const uint32_t *buckets, *lexicon;
    const uint8_t *soft_min;
    const NamedLetter *named_letters;
    size_t named_letter_count;
    int encoding_count, language_count, pair_row_width, row_width, english;
    uint8_t all_languages[MAX_LANGUAGES];
    uint16_t unlisted_costs[MAX_LANGUAGES];
    Tuning tuning;
    const Scanner *scan;
} Model;

typedef struct {
    int utf8_characters, utf8_variety, utf8_errors;
    bool read_to_end, has_controls, has_shifts, may_declare;
} Survey;

typedef struct {
    uint8_t data[MAX_WORD];
    Span place;
    int length;
    int32_t noise; /* set by read_pairs */
    bool in_markup, cut, beside_number, has_references;
} Word;

typedef struct {
    Word words[MAX_WORDS];
    int count, size;
    ByteSet seen, lone;
    uint8_t seen_list[128];
    int seen_count;
    Span body;
    const uint8_t *position, *markup_position, *hidden_end;
} Sample;

enum { HISTORY_BITS = 6 };
typedef struct { uint32_t keys[1 << HISTORY_BITS]; } History;

/* In rising order, so that a list of them all is indexed by language. */
typedef struct { const uint8_t *list; int count; } Languages;

/* A bit for each encoding, or for each language. */
typedef struct { uint64_t low, high; } NumberSet;

typedef struct { int32_t cost; int encoding, language; NumberSet members; } Answer;

typedef struct {
    Answer answers[MAX_ENCODINGS];
    int count;
    int32_t noise_cost;
    bool settled;
    Sample sample;
} Ranking;

typedef struct { int16_t encodings[MAX_ENCODINGS], languages[MAX_LANGUAGES]; } Hints;

/* scan.c */
const Scanner *choose_scanner(bool use_vectors);
bool starts_with(const uint8_t *at, const uint8_t *end, const char *lower_case);
const uint8_t *find_text(const Scanner *scan, const uint8_t *at, const uint8_t *end, const char *lower_case);

/* model.c: returns what is wrong, or NULL */
const char *load_model(Model *model, const Span tables[TABLE_COUNT], Span tuning, int english, bool use_vectors);

/* coding_scheme.c */
void utf8_census(const Model *model, Span body, Survey *survey);
int read_characters(const Model *model, int encoding, Span word, bool cut, uint16_t chars[MAX_WORD]);
int read_text(const Model *model, int encoding, Span text, uint16_t *chars); /* needs room for one a byte */

/* markup.c */
const uint8_t *skip_attributes(const uint8_t *at, const uint8_t *end);            /* returns where the tag ends */
size_t visible_bytes(const Model *model, Span body, uint8_t *text, size_t limit); /* returns the text's length */
Span next_non_ascii_comment(const Scanner *scan, Span page);
bool has_forms_or_frames(const Scanner *scan, Span page);

/* survey.c */
Survey survey_body(const Model *model, Span body);

/* references.c: a length of 0 means that there is no reference to a letter */
enum { MAX_REFERENCE = 10, PLACEHOLDER = 0x01 };
typedef struct { uint16_t code; int length; } Letter;
Letter letter_at(const Model *model, const uint8_t *start, const uint8_t *end);
Letter letter_before(const Model *model, const uint8_t *start, const uint8_t *end);

/* sample.c */
void fill_sample(const Model *model, Span body, Sample *sample);
bool sample_is_complete(const Model *model, const Sample *sample);
void look_ahead(const Model *model, Sample *sample, ByteSet wanted);

/* context.c: ASCII words, as each language's cost over the lowest */
typedef struct { int32_t costs[MAX_LANGUAGES]; bool any_behind, has_references; } Context;
void read_context(const Model *model, const Sample *sample, Context *context);

/* words.c: read_pairs returns the count of distinct pairs, and takes NULL for costs that are not wanted.
 * word_costs returns the lowest cost. */
int read_pairs(const Model *model, Sample *sample, int32_t *costs);
void prefetch_word(const Model *model, const uint16_t *letters, int length);
void add_letter_costs(const Model *model, const uint16_t *run, int length, Languages languages, History *history,
                      int32_t *costs);
int32_t word_costs(const Model *model, const uint16_t *chars, int length, bool beside_number, Languages languages,
                   History *history, int32_t *costs);
int64_t misfit(const Model *model, Span sample, int encoding, uint8_t language, uint8_t letter_cost);
int64_t text_costs(const Model *model, Span words, int64_t totals[MAX_LANGUAGES]);

/* language.c: returns -1 for no language */
typedef struct { int16_t priors[MAX_LANGUAGES], letter_costs[MAX_LANGUAGES]; } LanguageHints;
int best_language(const Model *model, int encoding, Span visible, const LanguageHints *hints);

/* composite.c */
void rank_body(const Model *model, Span body, const Hints *hints, Utf8Validity utf8, Ranking *ranking);

#endif
