// The primitives of float64. A driver without doubles keeps one as its two words, and has no arithmetic.

#if DOUBLE_EXTENSION
#define gk_double double
#extension GL_ARB_gpu_shader_fp64 : require

// Not an XOR, since two of those cancel.
#define gk_keep_double(x) gk_double_of(gk_words_of(x) | gk_zero)

#define gk_multiply_add_float64(a, b, c) ((a) * (b) + (c))

bool gk_fused_double() { return false; }
#endif

#if PRECISE_DOUBLES
#define gk_double double

#define gk_keep_double(x) (x)

gk_double gk_multiply_add_float64(double a, double b, double c) { gk_precise double r = fma(a, b, c); return r; }

// Whether (1 + 2**-27)**2 keeps its last bit.
bool gk_fused_double() {
    double probe = gk_double_of(uvec2(0x2000000u ^ gk_zero, 0x3FF00000u));
    return gk_multiply_add_float64(probe, probe, -gk_double_of(uvec2(0x4000000u, 0x3FF00000u))) > 0.0LF;
}
#endif

#if DOUBLES
#define gk_double_of(words) gk_double(packDouble2x32(words))

#define gk_words_of(x) unpackDouble2x32(gk_double(x))

#define gk_neg_float64(x) (-(x))

#define gk_lt_float64(a, b) ((a) < (b))

#define gk_le_float64(a, b) ((a) <= (b))

#define gk_eq_float64(a, b) ((a) == (b))

#define gk_ne_float64(a, b) ((a) != (b))
#else
#define gk_double uvec2

#define gk_keep_double(x) (x)

#define gk_double_of(words) (words)

#define gk_words_of(x) (x)

#define gk_neg_float64(x) ((x) ^ uvec2(0u, 0x80000000u))

// An int64 that is in the same order as the floats are, with both zeros equal.
#define gk_rank(x) gk_negated_if(gk_is_negative64(x), gk_size_words(x))

#define gk_ordered(a, b) (!gk_isnan_float64(a) && !gk_isnan_float64(b))

bool gk_lt_float64(uvec2 a, uvec2 b) { return gk_ordered(a, b) && gk_lt_int64(gk_rank(a), gk_rank(b)); }

bool gk_le_float64(uvec2 a, uvec2 b) { return gk_ordered(a, b) && !gk_lt_int64(gk_rank(b), gk_rank(a)); }

bool gk_eq_float64(uvec2 a, uvec2 b) { return gk_ordered(a, b) && gk_rank(a) == gk_rank(b); }

#define gk_ne_float64(a, b) (!gk_eq_float64(a, b))
#endif

#define gk_size_words(x) (gk_words_of(x) & uvec2(0xFFFFFFFFu, 0x7FFFFFFFu))

// softpipe's own leaves the sign of zero.
#define gk_abs_float64(x) gk_double_of(gk_size_words(x))

bool gk_signbit_float64(gk_double x) { return gk_is_negative64(gk_words_of(x)); }

bool gk_isnan_float64(gk_double x) { uvec2 w = gk_size_words(x); return (w.y | uint(w.x != 0u)) > 0x7FF00000u; }

bool gk_isinf_float64(gk_double x) { return gk_size_words(x) == uvec2(0u, 0x7FF00000u); }

bool gk_isfinite_float64(gk_double x) { return gk_size_words(x).y < 0x7FF00000u; }

gk_double gk_copysign_float64(gk_double x, gk_double y) {
    return gk_double_of(gk_size_words(x) | uvec2(0u, (gk_words_of(y).y & 0x80000000u) | gk_zero));
}

gk_double gk_minimum_float64(gk_double a, gk_double b) {
    return gk_isnan_float64(a) ? a : gk_isnan_float64(b) ? b : gk_lt_float64(b, a) ? b : a;
}

gk_double gk_maximum_float64(gk_double a, gk_double b) {
    return gk_isnan_float64(a) ? a : gk_isnan_float64(b) ? b : gk_lt_float64(a, b) ? b : a;
}

gk_double gk_fmin_float64(gk_double a, gk_double b) {
    return gk_isnan_float64(a) ? b : gk_isnan_float64(b) ? a : gk_lt_float64(b, a) ? b : a;
}

gk_double gk_fmax_float64(gk_double a, gk_double b) {
    return gk_isnan_float64(a) ? b : gk_isnan_float64(b) ? a : gk_lt_float64(a, b) ? b : a;
}

// A sum with 2**52 has no fraction. Mesa's own functions lose the sign of zero, and misround large numbers.
gk_double gk_rint_float64(double x) {
    double size = abs(x), large = gk_double_of(uvec2(gk_zero, 0x43300000u));
    gk_precise double sum = gk_keep_double(size + large), whole = gk_keep_double(sum - large);
    return gk_size_words(x).y < 0x43300000u ? gk_copysign_float64(whole, x) : x;
}

gk_double gk_floor_float64(double x) { gk_precise double r = gk_rint_float64(x), less = r - 1.0LF; return r > x ? less : r; }

gk_double gk_ceil_float64(double x) { gk_precise double r = gk_floor_float64(-x); return gk_copysign_float64(r, x); }

gk_double gk_trunc_float64(double x) { return gk_copysign_float64(gk_floor_float64(abs(x)), x); }

#if EXACT_MATHS
gk_double gk_div_float64(double a, double b) { gk_precise double r = gk_keep_double(a / b); return r; }

gk_double gk_sqrt_float64(double x) { gk_precise double r = gk_keep_double(sqrt(x)); return r; }
#else
// GLSL promises no more of these than of a float's, so Newton steps correct them, as in division.glsl.
// Far from 1 the corrections could underflow, and there the driver's own result stands.
gk_double gk_div_float64(double a, double b) {
    if (gk_fused_double() && gk_is_moderate(a) && gk_is_moderate(b)) {
        gk_precise double inverse = 1.0LF / b;
        gk_times2(inverse = gk_multiply_add_float64(gk_multiply_add_float64(-b, inverse, 1.0LF), inverse, inverse);)
        // For a mantissa of all ones the steps end at a tie, which would round the wrong way.
        bool ones = (gk_words_of(b) | uvec2(0u, 0xFFF00000u)) == uvec2(0xFFFFFFFFu);
        inverse = gk_double_of(gk_words_of(inverse) | uvec2(ones, 0u));
        gk_precise double guess = a * inverse;
        return gk_multiply_add_float64(gk_multiply_add_float64(-b, guess, a), inverse, guess);
    }
    gk_precise double r = gk_keep_double(a / b);
    return r;
}

gk_double gk_sqrt_float64(double x) {
    if (gk_fused_double() && gk_is_moderate(x) && !gk_signbit_float64(x)) {
        gk_precise double inverse = inversesqrt(x), root = x * inverse, slope = 0.5LF * inverse;
        double error = gk_multiply_add_float64(-root, slope, 0.5LF);
        root = gk_multiply_add_float64(root, error, root);
        slope = gk_multiply_add_float64(slope, error, slope);
        gk_times2(root = gk_multiply_add_float64(gk_multiply_add_float64(-root, root, x), slope, root);)
        return root;
    }
    gk_precise double r = gk_keep_double(sqrt(x));
    return gk_lt_float64(x, 0.0LF) ? gk_double_of(uvec2(gk_zero, 0x7FF80000u)) : r;
}

// From 2**-448 up to 2**448.
#define gk_is_moderate(x) (gk_size_words(x).y - 0x23F00000u < 0x38000000u)
#endif
