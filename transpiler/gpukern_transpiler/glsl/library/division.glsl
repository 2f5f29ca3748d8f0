// Quotients, roots and remainders of floats.

#if EXACT_MATHS
float gk_div(float a, float b) { gk_precise float r = gk_keep(a / b); return r; }

float gk_sqrt(float x) { gk_precise float r = gk_keep(sqrt(x)); return r; }

float gk_rsqrt(float x) { gk_precise float r = gk_keep(inversesqrt(x)); return r; }
#else
// c - a * b without rounding, where a * b is within a few ULP of c, whether or not `fma` is fused.
float gk_residual(float c, float a, float b) {
    float a1 = gk_upper_half(a), a2 = gk_sub(a, a1), b1 = gk_upper_half(b), b2 = gk_sub(b, b1);
    return gk_fma(-a2, b2, gk_fma(-a2, b1, gk_fma(-a1, b2, gk_fma(-a1, b1, c))));
}

// x with its exponent set to 0. Zeros, infinities and NaN stay as they are.
float gk_mantissa(float x) {
    float r = uintBitsToFloat((floatBitsToUint(x) & 0x807FFFFFu) | 0x3F800000u);
    return gk_iszero(x) ? gk_copysign(gk_nought, x) : gk_isfinite(x) ? r : x;
}

// Hardware multiplies by a rough reciprocal, which a Newton step corrects. Far from 1, the reciprocal or
// the correction would be flushed to zero, so there the exponents go separately.
float gk_div(float a, float b) {
    if (gk_fused() && min(abs(a), abs(b)) > 1e-12 && max(abs(a), abs(b)) < 1e12) {
        gk_precise float rough = gk_keep(1.0 / b);
        float better = gk_fma(gk_fma(-b, rough, 1.0), rough, rough), guess = gk_mul(a, better);
        return gk_fma(gk_fma(-b, guess, a), better, guess);
    }
    int exponent = clamp((gk_magnitude(a) >> 23) - (gk_magnitude(b) >> 23), -252, 254);
    a = gk_mantissa(a);
    b = gk_mantissa(b);
    gk_precise float inverse = gk_keep(1.0 / b);
    float q = gk_mul(a, inverse), residual = gk_residual(a, q, b);
    q = gk_isfinite(residual) && !gk_iszero(residual) ? gk_add(q, gk_mul(residual, inverse)) : q;
    return gk_scale(q, exponent);
}

float gk_rsqrt(float x) {
    gk_precise float r = gk_keep(inversesqrt(x));
    return gk_iszero(x) ? gk_copysign(gk_infinity, x) : gk_signbit(x) ? gk_nan : r;
}

// Likewise from a rough reciprocal root.
float gk_sqrt(float x) {
    if (gk_fused() && x > 1e-24 && x < 1e24) {
        gk_precise float rough = gk_keep(inversesqrt(x));
        float guess = gk_mul(x, rough);
        return gk_fma(gk_fma(-guess, guess, x), 0.5 * rough, guess);
    }
    bool small = x < 1.0;
    x = gk_iszero(x) ? gk_copysign(gk_nought, x) : gk_mul(x, small ? gk_two_to(64) : 0.25);
    gk_precise float inverse = gk_keep(inversesqrt(x));
    float r = gk_mul(x, inverse);
    r = gk_mul(gk_add(r, gk_mul(gk_residual(x, r, r), 0.5 * inverse)), small ? gk_two_to(-32) : 2.0);
    return gk_iszero(x) ? x : gk_signbit(x) ? gk_nan : gk_isfinite(x) ? r : x;
}
#endif

float gk_hypot(float x, float y) {
    float larger = max(abs(x), abs(y));
    int shift = larger > 1e12 ? -80 : larger < 1e-12 ? 80 : 0;
    float a = gk_mul(x, gk_two_to(shift)), b = gk_mul(y, gk_two_to(shift));
    float r = gk_mul(gk_sqrt(gk_add(gk_mul(a, a), gk_mul(b, b))), gk_two_to(-shift));
    return gk_isinf(x) || gk_isinf(y) ? gk_infinity : r;
}

// Takes about the nearest multiple of m from a number, given its low 32 bits and its rough value.
int gk_reduce(int low, float rough, int m) { return low - int(roundEven(rough * (1.0 / float(m)))) * m; }

int gk_product_modulo(int a, int b, int m) {
    int r = gk_reduce(a * b, float(a) * float(b), m);
    return gk_reduce(r, float(r), m);
}

// The remainder by a tiny b may be a denormal, which would be lost. Such operands are scaled by 2**lift.
#define gk_lift_for(b) (gk_magnitude(b) < 0x0C000000 ? 24 : 0)

#define gk_lifted(x, lift) ((lift) == 0 ? (x) : gk_mul(x, gk_two_to(lift)))

// fmod(a, b) * 2**lift. Exact for every quotient: with whole mantissas n and m, it is n * 2**gap modulo m.
float gk_lifted_fmod(float a, float b, int lift) {
    int exponent = gk_magnitude(b) >> 23, gap = (gk_magnitude(a) >> 23) - exponent;
    int m = (floatBitsToInt(b) & 0x7FFFFF) | 0x800000;
    int n = ((floatBitsToInt(a) & 0x7FFFFF) | 0x800000) << (gap & 7);
    n = gk_reduce(n, float(n), m);
    if (gap > 7) {
        int power = gk_reduce(1 << (gap >> 3), gk_two_to(gap >> 3), m);
        power = gk_product_modulo(power, power, m);
        power = gk_product_modulo(power, power, m);
        power = gk_product_modulo(power, power, m);
        n = gk_product_modulo(n, power, m);
    }
    float r = gk_copysign(gk_scale(float(n < 0 ? n + m : n), exponent - 150 + lift), a);
    return !gk_isfinite(a) || gk_iszero(b) || gk_isnan(b) ? gk_nan : gap < 0 ? gk_lifted(a, lift) : r;
}

float gk_fmod(float a, float b) { return gk_lifted_fmod(a, b, 0); }

float gk_remainder(float a, float b) {
    float step = abs(b), rest = abs(gk_fmod(a, gk_mul(b, 2.0)));
    float once = gk_sub(rest, step), twice = gk_sub(once, step);
    return gk_times_sign(gk_add(rest, rest) > step ? (gk_add(once, once) >= step ? twice : once) : rest, a);
}

float gk_mod_float(float a, float b) {
    int lift = gk_lift_for(b);
    float r = gk_lifted_fmod(a, b, lift), other = gk_add(r, gk_lifted(b, lift));
    r = gk_iszero(r) ? gk_copysign(gk_nought, b) : gk_signbit(r) != gk_signbit(b) ? other : r;
    return gk_lifted(r, -lift);
}

// As Python defines it, from the remainder: 6 // 0.1 is 59, although 6 / 0.1 rounds to 60.
float gk_floordiv_float(float a, float b) {
    int lift = gk_lift_for(b);
    float r = gk_iszero(b) ? gk_nought : gk_lifted_fmod(a, b, lift);
    float q = gk_div(gk_sub(gk_lifted(a, lift), r), gk_lifted(b, lift));
    q = !gk_iszero(r) && gk_signbit(r) != gk_signbit(b) ? gk_sub(q, 1.0) : q;
    float whole = floor(q);
    whole = gk_sub(q, whole) > 0.5 ? whole + 1.0 : whole;
    return gk_copysign(whole, gk_times_sign(a, b));
}
