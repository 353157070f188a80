/* coding_scheme.py */
#include "kernel.h"

/* Reads the character that starts with a non-ASCII byte, and moves past it. */
static inline uint16_t utf8_character(const uint8_t **at, const uint8_t *end) {
    uint8_t lead = *(*at)++;
    if (lead < 0xC2 || lead > 0xF4) return ILLEGAL;
    int length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    uint32_t code = lead & 0x7Fu >> length;
    for (; --length; low = 0x80, high = 0xBF) {
        if (*at == end) return CUT;
        if (**at < low || **at > high) return ILLEGAL;
        code = code << 6 | (*(*at)++ & 0x3Fu);
    }
    return (uint16_t)MIN(code, ASTRAL);
}

void utf8_census(const Model *model, Span body, Survey *survey) {
    int characters = 0, variety = 0, errors = 0, bytes_read = 0;
    uint64_t seen = 0;
    const uint8_t *at = body.start;
    survey->read_to_end = false;
    while (bytes_read < model->tuning.census_bytes && errors - characters < model->tuning.census_errors) {
        if (at < body.end && *at < 0x80) at = model->scan->non_ascii(at, body.end);
        if ((survey->read_to_end = at == body.end)) break;
        const uint8_t *start = at;
        uint16_t code = utf8_character(&at, body.end);
        int length = (int)(at - start);
        bytes_read += length;
        if (code == ILLEGAL || (code == CUT && length == 1 && !characters)) {
            errors++;
        } else if (code != CUT || length > 1) {
            characters++;
            if (!(seen >> code % 64 & 1)) variety += length - 1;
            seen |= (uint64_t)1 << code % 64;
        }
    }
    survey->utf8_characters = characters;
    survey->utf8_variety = variety;
    survey->utf8_errors = errors;
}

static inline bool is_state(uint32_t code) { return code >= FIRST_STATE && code <= LAST_STATE; }

static inline uint16_t machine_character(const Model *model, uint32_t start, const uint8_t **at, const uint8_t *end) {
    const uint8_t *first = *at;
    uint32_t code = FIRST_STATE + start;
    while (is_state(code) && *at < end) code = model->states[(code - FIRST_STATE) * 256 + *(*at)++];
    if (is_state(code)) return CUT;
    if (code == ILLEGAL && *at - first > 1 && (*at)[-1] < 0x80) --*at;
    return (uint16_t)code;
}

int read_characters(const Model *model, int encoding, Span word, bool cut, uint16_t chars[MAX_WORD]) {
    uint32_t start = model->encodings[encoding].start_state;
    int count = 0;
    for (const uint8_t *at = word.start; at < word.end && count < MAX_WORD;) {
        uint16_t code = encoding != UTF8 ? machine_character(model, start, &at, word.end)
                        : *at < 0x80     ? *at++
                                         : utf8_character(&at, word.end);
        chars[count++] = code == CUT && !cut ? ILLEGAL : code;
    }
    return count;
}

/* language.py's `_characters` */
int read_text(const Model *model, int encoding, Span text, uint16_t *chars) {
    const EncodingRecord *record = &model->encodings[encoding];
    const uint16_t *table = model->states + record->start_state * 256;
    uint16_t *next = chars;
    for (const uint8_t *at = text.start; at < text.end;) {
        Letter letter = *at == '&' ? letter_at(model, at, text.end) : (Letter){0, 0};
        if (letter.length) *next = letter.code, at += letter.length;
        else if (encoding == UTF8) *next = *at < 0x80 ? *at++ : utf8_character(&at, text.end);
        else if (!is_state(table[*at])) *next = table[*at++];
        else *next = machine_character(model, record->start_state, &at, text.end);
        next++;
    }
    return (int)(next - chars);
}
