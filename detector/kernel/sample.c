/* sample.py */
#include <string.h>

#include "kernel.h"

enum { MAX_RUN = 256, MAX_LEAD_IN = 16, MAX_REFERENCE_LEAD_IN = 96, TAG_LOOK_BACK = 256 };

static inline bool is_word_value(uint8_t byte) { return byte >= 0x80 || is_alpha(byte) || is_digit(byte); }

static inline bool is_word_byte(Span body, const uint8_t *at) {
    return is_word_value(*at) || (at > body.start && at[-1] >= 0x80 && *at >= 0x40 && *at <= 0x7E);
}

/* Among eight bytes. "<" and ">" differ in one bit. */
static inline bool has_angle_bracket(const uint8_t *at) {
    const uint64_t ones = 0x0101010101010101u;
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    bytes = (bytes | ones * ('<' ^ '>')) ^ ones * '>';
    return (bytes - ones) & ~bytes & ones * 0x80;
}

static bool in_markup(const Model *model, Sample *sample, const uint8_t *hit) {
    static const Trio OPENING = {'<', {'!', 's'}, {'-', 'c', 't'}};
    static const char *const EDGES[][2] = {{"<!--", "-->"}, {"<script", "</script"}, {"<style", "</style"}};
    const uint8_t *end = sample->body.end;
    for (const uint8_t *at = sample->markup_position; at < hit && (at = model->scan->trio(at, hit, &OPENING)) < hit;) {
        int kind = 0;
        while (kind < 3 && !starts_with(at, hit, EDGES[kind][0])) kind++;
        if (kind == 3) {
            at++;
            continue;
        }
        at = find_text(model->scan, at + strlen(EDGES[kind][0]), end, EDGES[kind][1]);
        if (at < end) at += strlen(EDGES[kind][1]);
        sample->markup_position = sample->hidden_end = at;
    }
    if (hit < sample->hidden_end) return true;
    sample->markup_position = hit;
    const uint8_t *at = hit, *limit = hit - MIN(hit - sample->body.start, TAG_LOOK_BACK);
    while (at - limit >= 8 && !has_angle_bracket(at - 8)) at -= 8;
    while (at > limit) {
        if (*--at == '>') return false;
        if (*at == '<') return is_alpha(at[1]);
    }
    return false;
}

/* Copies the word up to `end` without its repeats, and says whether all of it fitted. */
static bool copy_word(const Model *model, Word *word, const uint8_t *end) {
    const uint8_t *at = word->place.start;
    uint8_t *kept = word->data;
    int length = 0;
    word->has_references = false;
    while (at < end) {
        if (length >= 4 && end - at >= 2 && !memcmp(kept + length - 2, at, 2) && !memcmp(kept + length - 4, at, 2)) {
            at += 2;
        } else if (length == MAX_WORD) {
            break;
        } else if (*at == '&') { /* in a word, this can only start a reference */
            at += letter_at(model, at, word->place.end).length;
            kept[length++] = PLACEHOLDER;
            word->has_references = true;
        } else {
            kept[length++] = *at++;
        }
    }
    word->length = length;
    return at >= end;
}

static inline const uint8_t *run_start(const Sample *sample, const uint8_t *at) {
    const uint8_t *start = at;
    while (start > sample->position && is_word_byte(sample->body, start - 1)) start--;
    return at - start > 2 * MAX_LEAD_IN ? start + (at - start - MAX_LEAD_IN) / 2 * 2 : start;
}

static inline const uint8_t *run_end(Span body, const uint8_t *at) {
    while (at < body.end && is_word_byte(body, at)) at++;
    return at;
}

/* Puts the next word with a wanted byte in the sample's spare slot. Returns that byte, or 0. */
static uint8_t next_word(const Model *model, Sample *sample, const ByteSet *wanted) {
    Span body = sample->body;
    const uint8_t *hit = model->scan->member(sample->position, body.end, wanted);
    if (hit == body.end) return 0;
    const uint8_t *start = run_start(sample, hit), *end = run_end(body, hit);
    int length;
    while (hit - start < MAX_REFERENCE_LEAD_IN && (length = letter_before(model, sample->position, start).length))
        start = run_start(sample, start - length);
    while (end - start < MAX_RUN && (length = letter_at(model, end, body.end).length)) end = run_end(body, end + length);
    sample->position = end;

    Word *word = &sample->words[sample->count];
    word->place = (Span){start, end};
    bool fitted = copy_word(model, word, start + MIN(end - start, MAX_RUN));
    word->cut = end == body.end || end - start > MAX_RUN || !fitted;
    word->beside_number = (start - body.start >= 2 && start[-1] == ' ' && is_digit(start[-2])) ||
                          (body.end - end >= 2 && end[0] == ' ' && is_digit(end[1]));
    word->in_markup = in_markup(model, sample, hit);
    return *hit;
}

/* Keeps the word in the spare slot, unless it is nothing new. */
static bool add_word(Sample *sample) {
    const Word *word = &sample->words[sample->count];
    if (word->length == 1) {
        uint8_t byte = word->data[0];
        set_add(&sample->lone, byte);
        if (set_has(&sample->lone, byte - 1) && set_has(&sample->lone, byte - 2)) return false;
    }
    for (const Word *other = sample->words; other < word; other++)
        if (other->length == word->length && other->data[0] == word->data[0] &&
            !memcmp(other->data, word->data, (size_t)word->length))
            return false;
    for (int i = 0; i < word->length; i++) {
        uint8_t byte = word->data[i];
        if (byte < 0x80) continue;
        sample->size++;
        if (!set_has(&sample->seen, byte)) sample->seen_list[sample->seen_count++] = byte;
        set_add(&sample->seen, byte);
    }
    sample->count++;
    return true;
}

void fill_sample(const Model *model, Span body, Sample *sample) {
    const Tuning *tuning = &model->tuning;
    sample->count = sample->size = sample->seen_count = 0;
    sample->seen = sample->lone = (ByteSet){{0}};
    sample->body = body;
    sample->position = sample->markup_position = sample->hidden_end = body.start;

    ByteSet wanted;
    memset(&wanted, 0xFF, sizeof wanted);
    int16_t spent[128] = {0};
    int markup_size = 0;
    uint8_t trigger;
    while (sample->size < tuning->sample_bytes && sample->count < MAX_WORDS &&
           (trigger = next_word(model, sample, &wanted))) {
        const Word *word = &sample->words[sample->count];
        if (word->in_markup && markup_size >= tuning->markup_bytes) {
            sample->position = MAX(sample->position, sample->hidden_end);
            continue;
        }
        int size_before = sample->size;
        int charge = word->in_markup ? tuning->markup_charge : tuning->text_charge;
        if (!add_word(sample)) charge = tuning->repeat_charge;
        if (word->in_markup) markup_size += sample->size - size_before;
        ByteSet uncharged = wanted;
        for (int i = -1; i < word->length; i++) {
            uint8_t byte = i < 0 ? trigger : word->data[i];
            if (!set_has(&uncharged, byte)) continue;
            set_remove(&uncharged, byte);
            spent[byte & 0x7F] = (int16_t)(spent[byte & 0x7F] + charge);
            if (spent[byte & 0x7F] >= tuning->byte_credit) set_remove(&wanted, byte);
        }
    }
}

bool sample_is_complete(const Model *model, const Sample *sample) {
    return sample->size >= model->tuning.sample_bytes && sample->body.end - sample->position > MAX_RUN;
}

void look_ahead(const Model *model, Sample *sample, ByteSet wanted) {
    for (int taken = 0; taken < model->tuning.look_ahead_words && sample->count < MAX_WORDS; taken++) {
        uint8_t trigger = next_word(model, sample, &wanted);
        if (!trigger) return;
        const Word *word = &sample->words[sample->count];
        add_word(sample);
        set_remove(&wanted, trigger);
        for (int i = 0; i < word->length; i++) set_remove(&wanted, word->data[i]);
    }
}
