// Exponentials, logarithms, powers and the hyperbolic functions. Each polynomial is a minimax fit on the
// stated interval, good to float32's precision.

#define gk_ln2 0.6931472

// exp(r) - 1, for |r| <= 0.36.
float gk_expm1_near_zero(float r) {
    float p = 0.5 + r * (0.16666523 + r * (0.041666217 + r * (0.008369208 + r * 0.0013950991)));
    return gk_mul(r, 1.0 + r * p);
}

// exp(x + extra) * 2**doublings, where the sum would lose bits of a small `extra`.
float gk_exp_scaled(float x, float extra, int doublings) {
    float y = clamp(x, -110.0, 110.0), n = roundEven((y + extra) * 1.442695);
    float r = gk_add(gk_fma(n, -0.693115234375, y), extra - n * 3.1946183e-5);
    return gk_isnan(x) ? x : gk_scale(1.0 + gk_expm1_near_zero(r), gk_whole(n) + doublings);
}

// Splits a positive x into 2**exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). Gives f.
float gk_log_split(float x, out float exponent) {
    int e = (floatBitsToInt(x) - 0x3F3504F3) >> 23;
    exponent = float(e);
    return gk_sub(intBitsToFloat(floatBitsToInt(x) - (e << 23)), 1.0);
}

// log(1 + f) - f, for such an f.
float gk_log_tail(float f) {
    float p = 0.14218566 + f * (-0.123840444 + f * (0.11873402 + f * (-0.11791913 + f * 0.06916964)));
    p = 0.3333331 + f * (-0.24999987 + f * (0.20002231 + f * (-0.16669264 + f * p)));
    return gk_mul(f * f, f * p - 0.5);
}

// r where x is positive and finite; elsewhere what every logarithm gives.
float gk_log_edges(float x, float r) {
    return gk_iszero(x) ? -gk_infinity : gk_signbit(x) ? gk_nan : gk_isfinite(x) ? r : x;
}

// log2(x) beyond float32's precision: the sum of the result, which has 12 bits, and of `rest`.
float gk_log2_long(float x, out float rest) {
    float e, f = gk_log_split(x, e), f1 = gk_upper_half(f);
    float exact = gk_mul(f1, 1.44287109375);
    float rough = gk_keep(gk_add(gk_sub(f, f1), gk_log_tail(f)) * 1.442695 - f1 * 1.7605285e-4);
    float head = gk_upper_half(e + exact + rough);
    rest = gk_add(gk_add(gk_sub(e, head), exact), rough);
    return head;
}

#if EXACT_MATHS
float gk_exp(float x) { gk_precise float r = gk_keep(exp(x)); return r; }

float gk_exp2(float x) { gk_precise float r = gk_keep(exp2(x)); return r; }

float gk_log(float x) { gk_precise float r = gk_keep(log(x)); return r; }

float gk_log2(float x) { gk_precise float r = gk_keep(log2(x)); return r; }
#else
float gk_exp(float x) { return gk_exp_scaled(x, 0.0, 0); }

float gk_exp2(float x) {
    float y = clamp(x, -160.0, 160.0), n = roundEven(y);
    return gk_isnan(x) ? x : gk_scale(1.0 + gk_expm1_near_zero(gk_sub(y, n) * gk_ln2), gk_whole(n));
}

float gk_log(float x) {
    float e, f = gk_log_split(x, e);
    return gk_log_edges(x, e * gk_ln2 + (f + gk_log_tail(f)));
}

float gk_log2(float x) {
    float e, f = gk_log_split(x, e);
    return gk_log_edges(x, e + (f + gk_log_tail(f)) * 1.442695);
}
#endif

// The sign is put back because NVIDIA, without `precise`, loses that of a zero.
float gk_expm1(float x) { return abs(x) < 0.35 ? gk_copysign(gk_expm1_near_zero(x), x) : gk_exp(x) - 1.0; }

// Rounded once, so that a power of ten gives a whole number.
float gk_log10(float x) {
    float rest, head = gk_log2_long(x, rest);
    return gk_log_edges(x, gk_fma(head, 0.301025390625, gk_keep(head * 4.605039e-6 + rest * 0.30103)));
}

float gk_log1p(float x) {
    float sum = gk_add(x, 1.0), e, f = gk_log_split(sum, e);
    f = e == 0.0 ? x : f;
    return gk_log_edges(sum, gk_copysign(e * gk_ln2 + (f + gk_log_tail(f)), x));
}

// x**n for n from 0 to 63, by multiplying: exact whenever the result is a float32.
float gk_small_power(float x, int n) {
    float r = (n & 1) != 0 ? x : 1.0;
    gk_times4(x = gk_mul(x, x); n >>= 1; r = (n & 1) != 0 ? gk_mul(r, x) : r;)
    return (n & 2) != 0 ? gk_mul(r, gk_mul(x, x)) : r;
}

// |x|**y. An error in y * log2(x) is a relative error of the result, so that product is kept in two parts.
float gk_power_of_size(float x, float y) {
    float rest, head = gk_log2_long(abs(x), rest), y1 = gk_upper_half(y);
    float exact = gk_mul(y1, head), rough = gk_keep(gk_sub(y, y1) * head + y * rest);
    float n = roundEven(clamp(exact + rough, -200.0, 200.0));
    float r = gk_scale(1.0 + gk_expm1_near_zero(gk_add(gk_sub(exact, n), rough) * gk_ln2), gk_whole(n));
    bool extreme = gk_iszero(x) || gk_isinf(x) || gk_isinf(y) || abs(exact) > 190.0;
    r = extreme ? ((abs(x) > 1.0) != gk_signbit(y) ? gk_infinity : gk_nought) : r;
    return gk_magnitude(x) == 0x3F800000 ? 1.0 : gk_isnan(x) || gk_isnan(y) ? gk_nan : r;
}

float gk_pow(float x, float y) {
    bool whole = !gk_isnan(y) && floor(y) == y;
    if (whole && y >= 0.0 && y < 64.0) return gk_small_power(x, gk_whole(y));
    float r = gk_power_of_size(x, y);
    if (!whole) return gk_signbit(x) && gk_isfinite(x) && !gk_iszero(x) ? gk_nan : r;
    return fract(0.5 * clamp(y, -16777216.0, 16777216.0)) > 0.25 ? gk_times_sign(r, x) : r;
}

float gk_powi(float x, int n) {
    if (n > -64 && n < 64) {
        float r = gk_small_power(x, abs(n));
        return n < 0 ? gk_div(1.0, r) : r;
    }
    float r = gk_power_of_size(x, float(n));
    return (n & 1) != 0 ? gk_times_sign(r, x) : r;
}

float gk_cbrt(float x) {
    float r = gk_exp2(gk_log2(abs(x)) * 0.33333334);
    r = gk_sub(r, gk_sub(r, gk_div(abs(x), gk_mul(r, r))) * 0.33333334);
    return gk_isfinite(x) ? gk_copysign(gk_iszero(x) ? gk_nought : r, x) : x;
}

float gk_sinh(float x) {
    float a = abs(x), z = a * a, h = gk_exp_scaled(a, 0.0, -1);
    float near = a + a * z * (0.16666718 + z * (0.008330211 + z * 0.00020377406));
    return gk_copysign(a < 1.0 ? near : h - 0.25 / h, x);
}

float gk_cosh(float x) {
    float h = gk_exp_scaled(abs(x), 0.0, -1);
    return h + 0.25 / h;
}

float gk_tanh(float x) {
    float a = abs(x), z = a * a;
    float near = a + a * z * (-0.3333315 + z * (0.13325988 + z * (-0.053052943 + z * 0.017256979)));
    return gk_copysign(a < 0.5 ? near : 1.0 - 2.0 / (gk_exp(2.0 * a) + 1.0), x);
}

// Beyond 1e9, where a square could overflow, both inverses are log(2 * x).
float gk_asinh(float x) {
    float a = abs(x), z = a * a, r = gk_log1p(a > 1e9 ? a : a + z / (1.0 + sqrt(1.0 + z)));
    return gk_copysign(a > 1e9 ? r + gk_ln2 : r, x);
}

float gk_acosh(float x) {
    float t = gk_sub(x, 1.0), r = gk_log1p(x > 1e9 ? x : t + gk_sqrt(t * (t + 2.0)));
    return x < 1.0 ? gk_nan : x > 1e9 ? r + gk_ln2 : r;
}

float gk_atanh(float x) {
    float a = abs(x);
    return a > 1.0 ? gk_nan : gk_copysign(0.5 * gk_log1p(gk_div(a + a, gk_sub(1.0, a))), x);
}
