// Integer operations with Python's meaning, and whether their results fit.

#define gk_floordiv_uint(a, b) ((a) / (b))

#define gk_mod_uint(a, b) ((a) % (b))

uint gk_size(int a) { return a < 0 ? 0u - uint(a) : uint(a); }

// Drivers disagree on signed `/` and `%`, so only sizes are divided; a negative quotient rounds up in size.
int gk_floordiv_int(int a, int b) {
    bool negative = (a ^ b) < 0;
    uint q = (gk_size(a) + (negative ? gk_size(b) - 1u : 0u)) / gk_size(b);
    return int(negative ? 0u - q : q);
}

int gk_mod_int(int a, int b) { return a - gk_floordiv_int(a, b) * b; }

// Drivers take the count modulo 32.
uint gk_shl_uint(uint a, uint n) { return n < 32u ? a << (n & 31u) : 0u; }

uint gk_shr_uint(uint a, uint n) { return n < 32u ? a >> (n & 31u) : 0u; }

int gk_shl_int(int a, int n) { return int(gk_shl_uint(uint(a), uint(n))); }

int gk_shr_int(int a, int n) { return a >> int(min(uint(n), 31u)); }

bool gk_add_fits(int a, int b) { int r = a + b; return ((a ^ r) & (b ^ r)) >= 0; }

bool gk_sub_fits(int a, int b) { int r = a - b; return ((a ^ b) & (a ^ r)) >= 0; }

// A product that wrapped is off by 2**32 or more, which even a float can see.
bool gk_mul_fits(int a, int b) { return abs(float(a) * float(b) - float(a * b)) < 2e9; }

bool gk_shl_fits(int a, int n) { return gk_shr_int(gk_shl_int(a, n), n) == a; }

// Apart from 2**31 itself, no square or higher power lies within rounding error of it.
bool gk_ipow_fits(int x, int n) {
    float power = gk_small_power(float(x), min(n, 32));
    return n < 2 || (power >= -2147483648.0 && power < 2147483648.0);
}

uint gk_ipow_uint(uint x, uint n) {
    uint r = 1u;
    gk_times32(r *= (n & 1u) != 0u ? x : 1u; x *= x; n >>= 1;)
    return r;
}

int gk_ipow_int(int x, int n) { return int(gk_ipow_uint(uint(x), uint(n))); }

// Trailing zero bits, read from the exponent of the lowest bit that is set.
int gk_twos(uint x) { return ((floatBitsToInt(float(x & (0u - x))) >> 23) - 127) & 31; }

// Each step at least halves the sum of two odd numbers, until they are equal.
uint gk_gcd_uint(uint x, uint y) {
    uint a = x >> gk_twos(x), b = y >> gk_twos(y), gap;
    gk_times32(gap = max(a, b) - min(a, b); a = min(a, b); b = gap == 0u ? a : gap >> gk_twos(gap);)
    return x == 0u || y == 0u ? x | y : a << gk_twos(x | y);
}

int gk_gcd_int(int x, int y) { return int(gk_gcd_uint(gk_size(x), gk_size(y))); }

uint gk_isqrt_uint(uint n) {
    uint r = min(uint(sqrt(float(max(n, 1u)))), 65535u);
    r -= uint(r * r > n);
    return r + uint(n - r * r > 2u * r);
}

int gk_isqrt_int(int n) { return int(gk_isqrt_uint(uint(max(n, 0)))); }
