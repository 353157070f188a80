/* references.py */
#include <string.h>

#include "kernel.h"

static const Letter NONE = {0, 0};

/* Reads up to `most` digits. With none, the code is 0, which is no letter. */
static uint32_t read_number(const uint8_t **at, const uint8_t *end, uint32_t base, int most) {
    uint32_t code = 0;
    for (; most-- && *at < end; ++*at) {
        uint32_t digit = is_digit(**at) ? **at - (uint32_t)'0' : is_alpha(**at) ? (**at | 0x20u) - 'a' + 10 : base;
        if (digit >= base) break;
        code = code * base + digit;
    }
    return code;
}

static uint32_t read_name(const Model *model, const uint8_t **at, const uint8_t *end) {
    uint8_t name[sizeof model->named_letters->name] = {0};
    for (size_t i = 0; i < sizeof name && *at < end && is_alpha(**at); i++) name[i] = *(*at)++;
    for (size_t i = 0; i < model->named_letter_count; i++)
        if (!memcmp(model->named_letters[i].name, name, sizeof name)) return model->named_letters[i].code;
    return 0;
}

Letter letter_at(const Model *model, const uint8_t *start, const uint8_t *end) {
    if (end - start < 3 || *start != '&') return NONE;
    bool is_number = start[1] == '#', is_hexadecimal = is_number && (start[2] | 0x20) == 'x';
    const uint8_t *at = start + 1 + is_number + is_hexadecimal;
    uint32_t code = is_hexadecimal ? read_number(&at, end, 16, 6)
                    : is_number    ? read_number(&at, end, 10, 7)
                                   : read_name(model, &at, end);
    bool is_letter = (code >= 0xC0 && code < 0x2000) || (code >= 0x3040 && code < 0xD800);
    return is_letter && at < end && *at == ';' ? (Letter){(uint16_t)code, (int)(at + 1 - start)} : NONE;
}

Letter letter_before(const Model *model, const uint8_t *start, const uint8_t *end) {
    if (end == start || end[-1] != ';') return NONE;
    const uint8_t *at = end - 1, *limit = end - MIN(end - start, MAX_REFERENCE);
    while (at > limit && *at != '&') at--;
    Letter letter = letter_at(model, at, end);
    return at + letter.length == end ? letter : NONE;
}
