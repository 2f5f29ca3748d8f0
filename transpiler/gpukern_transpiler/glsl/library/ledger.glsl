// The ledger, in which scattered writes are combined: see writes/ledger.py. It starts as zeros.

layout(binding = 0, r32ui) coherent uniform uimage2D gk_ledger;

// An image ignores what is done beyond its edge, as a write may be after a failed check.
#define gk_place(at) ivec2((at) & 16383, uint(at) >> 14)

uint gk_entry(int at) { return imageLoad(gk_ledger, gk_place(at)).x; }

void gk_enter(int at, uint word) { imageStore(gk_ledger, gk_place(at), uvec4(word)); }

// A read is far quicker than an atomic operation, and a stale one is only ever too low.
void gk_raise(int at, uint word) { if (word > gk_entry(at)) imageAtomicMax(gk_ledger, gk_place(at), word); }

// Adds to one word of a total, and gives the carry into the next. Carries are right in any order, since
// each addition learns of its own. An invocation that is `alone` has the total to itself.
uint gk_add_word(int at, uint word, uint carry, bool alone) {
    uint addend = word + carry, before = 0u;
    if (alone) {
        before = gk_entry(at);
        if (addend != 0u) gk_enter(at, before + addend);
    } else if (addend != 0u) {
        before = imageAtomicAdd(gk_ledger, gk_place(at), addend);
    }
    return uint(addend < carry || before + addend < addend);
}

// Whether a slot of a hash table is the key's. It becomes so if it was free.
bool gk_claim(int at, uint key) {
    uint holder = imageAtomicCompSwap(gk_ledger, gk_place(at), 0u, key);
    return holder == 0u || holder == key;
}

// Integers of 128 bits, with the lowest word first.

uvec4 gk_add128(uvec4 a, uvec4 b) {
    uvec4 sum = a + b;
    uint carry = uint(sum.x < a.x);
    sum.y += carry;
    carry = uint(sum.y < a.y || (sum.y == a.y && carry != 0u));
    sum.z += carry;
    sum.w += uint(sum.z < a.z || (sum.z == a.z && carry != 0u));
    return sum;
}

uvec4 gk_negated128(uvec4 a, bool negate) {
    uvec4 below = uvec4(1u, uint(a.x == 0u), uint((a.x | a.y) == 0u), uint((a.x | a.y | a.z) == 0u));
    return negate ? ~a + below : a;
}

#define gk_sign_word(word) uint(int(word) >> 31)

uvec4 gk_extended32(uint a) { return uvec4(a, uvec3(gk_sign_word(a))); }

uvec4 gk_extended64(uvec2 a) { return uvec4(a, uvec2(gk_sign_word(a.y))); }

// Floats are summed as integers. A cell's unit is set by the largest exponent among its addends, which a
// first run finds. Adding -0.0 changes nothing, so it leaves the exponent at 0, which means untouched.

uint gk_exponent32(uint x) { return x == 0x80000000u ? 0u : max((x >> 23) & 0xFFu, 1u); }

uint gk_exponent64(uvec2 x) { return x == uvec2(0u, 0x80000000u) ? 0u : max((x.y >> 20) & 0x7FFu, 1u); }

uvec4 gk_aligned(uvec3 size, uint shift, bool negative) {
    size = shift >= 96u ? uvec3(0) : shift >= 64u ? uvec3(size.z, 0, 0) : shift >= 32u ? uvec3(size.yz, 0) : size;
    shift &= 31u;
    return gk_negated128(uvec4((size >> shift) | (uvec3(size.yz, 0) << 1 << (31u - shift)), 0), negative);
}

// A cell that gets an infinity or a NaN counts those instead: upward ones, and downward ones. A NaN is both.
uvec4 gk_unbounded(bool finite, bool nan, bool negative) {
    return finite ? uvec4(0) : uvec4(nan || !negative, nan || negative, 0, 0);
}

// In units of 2**(top - 188). The two highest bits of the second word are free, which makes carries rare.
uvec4 gk_fixed32(uint x, uint top) {
    uint size = x & 0x7FFFFFFFu, exponent = max(size >> 23, 1u), mantissa = size - ((exponent - 1u) << 23);
    uvec4 addend = gk_aligned(uvec3(0, mantissa << 6, 0), top - exponent, x != size);
    return top == 0xFFu ? gk_unbounded(exponent != top, size > 0x7F800000u, x != size) : addend;
}

// In units of 2**(top - 1116).
uvec4 gk_fixed64(uvec2 x, uint top) {
    uint size = x.y & 0x7FFFFFFFu, exponent = max(size >> 20, 1u), high = size - ((exponent - 1u) << 20);
    uvec4 addend = gk_aligned(uvec3(0, x.x << 9, (high << 9) | (x.x >> 23)), top - exponent, x.y != size);
    return top == 0x7FFu ? gk_unbounded(exponent != top, (size | min(x.x, 1u)) > 0x7FF00000u, x.y != size) : addend;
}

double gk_unbounded_total(uvec4 total) {
    return gk_double_of(uvec2(0, total.y == 0u ? 0x7FF00000u : total.x == 0u ? 0xFFF00000u : 0x7FF80000u));
}

double gk_double_two_to(int n) { return gk_double_of(uvec2(gk_zero, uint(n + 1023) << 20)); }

// A pair is a sum, and what rounding has left out of it. That is nonsense once the sum is not finite.
dvec2 gk_pair_plus(dvec2 pair, double x) {
    gk_precise double sum = pair.x + x, taken = sum - pair.x;
    gk_precise double rest = pair.y + ((pair.x - (sum - taken)) + (x - taken));
    return dvec2(sum, rest);
}

dvec2 gk_pair_sum(dvec2 a, dvec2 b) {
    gk_precise double rest = a.y + b.y;
    return gk_pair_plus(dvec2(a.x, rest), b.x);
}

double gk_pair_rounded(dvec2 pair) {
    gk_precise double sum = pair.x + pair.y;
    return gk_isfinite_float64(pair.y) && gk_size_words(pair.y) != uvec2(0) ? sum : pair.x;
}

// `cell` plus a total in units of 2**unit.
double gk_plus_total(double cell, uvec4 total, int unit) {
    bool negative = int(total.w) < 0;
    gk_precise dvec4 words = dvec4(gk_negated128(total, negative)) * (negative ? -1.0LF : 1.0LF);
    dvec2 pair = dvec2(words.w * gk_double_two_to(96), 0);
    pair = gk_pair_plus(gk_pair_plus(pair, words.z * gk_double_two_to(64)), words.y * gk_double_two_to(32));
    pair = gk_pair_plus(pair, words.x);
    gk_precise dvec2 scaled = pair * gk_double_two_to(unit >> 1) * gk_double_two_to(unit - (unit >> 1));
    return gk_pair_rounded(gk_pair_plus(scaled, cell));
}

double gk_settled(double cell, uvec4 total, bool unbounded, int unit) {
    gk_precise double beyond = cell + gk_unbounded_total(total);
    return unbounded ? beyond : gk_plus_total(cell, total, unit);
}

double gk_settled32(float cell, uvec4 total, uint top) {
    return gk_settled(double(cell), uvec4(total.xyz, gk_sign_word(total.z)), top == 0xFFu, int(top) - 188);
}

double gk_settled64(double cell, uvec4 total, uint top) {
    return gk_settled(cell, total, top == 0x7FFu, int(top) - 1116);
}

// A total that one invocation has to itself is a plain double. Its sign is flipped, so that it starts as
// -0.0, the one addend that changes nothing.

// `at` is even, so both words are in one row.
#define gk_second_place(at) (gk_place(at) + ivec2(1, 0))

double gk_double_entry(int at) {
    return gk_double_of(uvec2(gk_entry(at), imageLoad(gk_ledger, gk_second_place(at)).x ^ 0x80000000u));
}

void gk_enter_double(int at, double x) {
    gk_enter(at, gk_words_of(x).x);
    imageStore(gk_ledger, gk_second_place(at), uvec4(gk_words_of(x).y ^ 0x80000000u));
}

dvec2 gk_pair_entry(int at) { return dvec2(gk_double_entry(at), gk_double_entry(at + 2)); }

void gk_add_alone32(int at, float x) {
    gk_precise double sum = gk_double_entry(at) + double(x);
    gk_enter_double(at, sum);
}

void gk_add_alone64(int at, double x) {
    dvec2 pair = gk_pair_plus(gk_pair_entry(at), x);
    gk_enter_double(at, pair.x);
    gk_enter_double(at + 2, pair.y);
}

// The nearest float16. Going by way of a float32 would round twice.
float gk_nearest_half(double x) {
    uint high = gk_words_of(x).y & 0x7FFFFFFFu;
    double large = gk_double_two_to(clamp(int(high >> 20) - 1023, -14, 16) + 42);
    gk_precise double sum = abs(x) + large, size = sum - large;
    uint bits = high >= 0x7FF00000u ? floatBitsToUint(float(x)) : high >= 0x40EFFE00u ? 0x7F800000u : floatBitsToUint(float(size));
    return uintBitsToFloat(bits | (gk_words_of(x).y & 0x80000000u));
}

// Keys: unsigned integers in the order of the floats whose bits they are made of.

uint gk_key32(uint x) { return x ^ (gk_sign_word(x) | 0x80000000u); }

uint gk_from_key32(uint key) { return key ^ (gk_sign_word(~key) | 0x80000000u); }

uvec2 gk_key64(uvec2 x) { return uvec2(x.x ^ gk_sign_word(x.y), gk_key32(x.y)); }

uvec2 gk_from_key64(uvec2 key) { return uvec2(key.x ^ gk_sign_word(~key.y), gk_from_key32(key.y)); }
