/* Searches that skip the bulk of a page: with AVX2 where the processor has it, else in portable C. */
#include <string.h>

#include "kernel.h"

static const uint8_t *plain_non_ascii(const uint8_t *at, const uint8_t *end) {
    for (uint64_t block[4]; end - at >= 32; at += 32) {
        memcpy(block, at, 32);
        if ((block[0] | block[1] | block[2] | block[3]) & 0x8080808080808080u) break;
    }
    while (at < end && *at < 0x80) at++;
    return at;
}

static const uint8_t *plain_member(const uint8_t *at, const uint8_t *end, const ByteSet *set) {
    while ((at = plain_non_ascii(at, end)) < end)
        for (const uint8_t *stop = at + MIN(end - at, 32); at < stop; at++)
            if (set_has(set, *at)) return at;
    return end;
}

static inline uint8_t is_trio(const uint8_t *at, Trio trio) {
    uint8_t first = at[0] | 0x20, second = at[1] | 0x20, third = at[2] | 0x20;
    return (first == trio.first) & ((second == trio.second[0]) | (second == trio.second[1])) &
           ((third == trio.third[0]) | (third == trio.third[1]) | (third == trio.third[2]));
}

static const uint8_t *plain_trio(const uint8_t *at, const uint8_t *end, const Trio *trio) {
    /* The inner loop has no branch, so compilers turn it into SSE2 or NEON. */
    for (; end - at >= 34; at += 32) {
        uint8_t any = 0;
        for (int i = 0; i < 32; i++) any |= is_trio(at + i, *trio);
        if (any) break;
    }
    for (; end - at >= 3; at++)
        if ((*at | 0x20) == trio->first && is_trio(at, *trio)) return at;
    return end;
}

static const Scanner PLAIN = {"portable", plain_non_ascii, plain_member, plain_trio};

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define AVX2 __attribute__((target("avx2")))
#define LOAD(at) _mm256_loadu_si256((const __m256i *)(at))
#define ALL(byte) _mm256_set1_epi8((char)(byte))
#define FIRST(mask) __builtin_ctz((unsigned)(mask))

AVX2 static const uint8_t *avx2_non_ascii(const uint8_t *at, const uint8_t *end) {
    for (; end - at >= 32; at += 32) {
        int mask = _mm256_movemask_epi8(LOAD(at));
        if (mask) return at + FIRST(mask);
    }
    return plain_non_ascii(at, end);
}

AVX2 static const uint8_t *avx2_member(const uint8_t *at, const uint8_t *end, const ByteSet *set) {
    const __m256i rows = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->rows));
    const __m256i bits = _mm256_broadcastsi128_si256(_mm_set_epi64x((long long)0x8040201008040201u, 0));
    for (; end - at >= 32; at += 32) {
        __m256i block = LOAD(at);
        __m256i row = _mm256_shuffle_epi8(rows, block & ALL(15));
        __m256i bit = _mm256_shuffle_epi8(bits, _mm256_srli_epi16(block, 4) & ALL(15));
        int mask = ~_mm256_movemask_epi8(_mm256_cmpeq_epi8(row & bit, ALL(0)));
        if (mask) return at + FIRST(mask);
    }
    return plain_member(at, end, set);
}

AVX2 static const uint8_t *avx2_trio(const uint8_t *at, const uint8_t *end, const Trio *trio) {
#define IS(block, byte) _mm256_cmpeq_epi8(block, ALL(byte))
    const Trio want = *trio;
    for (; end - at >= 34; at += 32) {
        __m256i first = LOAD(at) | ALL(0x20), second = LOAD(at + 1) | ALL(0x20), third = LOAD(at + 2) | ALL(0x20);
        int mask = _mm256_movemask_epi8(
            IS(first, want.first) & (IS(second, want.second[0]) | IS(second, want.second[1])) &
            (IS(third, want.third[0]) | IS(third, want.third[1]) | IS(third, want.third[2])));
        if (mask) return at + FIRST(mask);
    }
    return plain_trio(at, end, trio);
}

static const Scanner VECTORS = {"avx2", avx2_non_ascii, avx2_member, avx2_trio};

const Scanner *choose_scanner(bool use_vectors) {
    return use_vectors && __builtin_cpu_supports("avx2") ? &VECTORS : &PLAIN;
}
#else
const Scanner *choose_scanner(bool use_vectors) {
    (void)use_vectors;
    return &PLAIN;
}
#endif

bool starts_with(const uint8_t *at, const uint8_t *end, const char *lower_case) {
    for (; *lower_case; lower_case++, at++)
        if (at == end || (is_alpha(*at) ? *at | 0x20 : *at) != *lower_case) return false;
    return true;
}

/* The text has three bytes or more, and matches in any case. */
const uint8_t *find_text(const Scanner *scan, const uint8_t *at, const uint8_t *end, const char *lower_case) {
    const uint8_t *text = (const uint8_t *)lower_case;
    const Trio trio = {text[0], {text[1], text[1]}, {text[2], text[2], text[2]}};
    while ((at = scan->trio(at, end, &trio)) < end && !starts_with(at, end, lower_case)) at++;
    return at;
}
