// The error and gamma functions. Each polynomial is a minimax fit on the stated interval.

// erfc(|x|) as exp(-x * x) * t * p(t), with t = 2 / (2 + |x|). From 10.1 on it is zero.
float gk_erfc_of_size(float x) {
    float a = min(abs(x), 10.1), a1 = gk_upper_half(a), t = 2.0 / (2.0 + a), u = t - 0.5;
    float p = -0.17186806 + u * (-0.103000596 + u * (0.095328726 + u * (0.048324894 + u * -0.05909792)));
    p = 0.51079136 + u * (0.68716097 + u * (0.5589392 + u * (0.14574091 + u * p)));
    return gk_mul(gk_exp_scaled(-a1 * a1, gk_sub(a1, a) * (a1 + a), 0), t * p);
}

// For |x| <= 1.
float gk_erf_near_zero(float x) {
    float z = x * x, p = -0.026853811 + z * (0.0051883277 + z * (-0.00080101925 + z * 7.853858e-5));
    return gk_mul(x, 1.1283791 + z * (-0.37612626 + z * (0.112835854 + z * p)));
}

float gk_erf(float x) {
    return gk_isnan(x) ? x : abs(x) < 1.0 ? gk_erf_near_zero(x) : gk_copysign(1.0 - gk_erfc_of_size(x), x);
}

float gk_erfc(float x) {
    float r = gk_erfc_of_size(x);
    return gk_isnan(x) ? x : abs(x) < 0.5 ? 1.0 - gk_erf_near_zero(x) : gk_signbit(x) ? 2.0 - r : r;
}

// sin(pi * f), for |f| <= 1/2.
float gk_sin_pi(float f) {
    float z = f * f;
    return gk_mul(f, 3.1415927 + z * (-5.1677097 + z * (2.5500697 + z * (-0.5982421 + z * 0.07756037))));
}

// gamma(2 + f), for |f| <= 1/2, times the factors that lead up to x; so a factorial is a plain product.
// Below -1/2 it is reflected, and the product is scaled down: beside a pole it may overflow where the result does not.
float gk_gamma(float x) {
    float z = x < -0.5 ? -x : x, n = roundEven(z), f = gk_sub(z, n), k = 2.0;
    float p = 0.07425803 + f * (-0.00015829245 + f * (0.011062188 + f * (-0.0034210223 + f * 0.0024760226)));
    float r = 1.0 + f * (0.42278448 + f * (0.41184005 + f * (0.08156943 + f * p)));
    r = gk_mul(r, x < -0.5 ? gk_two_to(-32) : 1.0);
    gk_times32(r = gk_mul(r, k < n ? k + f : 1.0); k += 1.0;)
    gk_times4(r = gk_mul(r, k < n ? k + f : 1.0); k += 1.0;)
    r = n > 38.0 ? gk_infinity : r;
    float sine = gk_sin_pi(f) * ((int(min(n, 16777216.0)) & 1) != 0 ? z : -z);
    r = gk_div(r, n < 1.0 ? gk_mul(z, 1.0 + z) : n < 2.0 ? z : 1.0);
    r = x < -0.5 ? gk_div(gk_pi * gk_two_to(-32) / sine, r) : gk_copysign(r, x);
    return gk_isnan(x) || (x < -0.5 && floor(x) == x) ? gk_nan : r;
}

// Stirling's series from 12 on, reflected for negative numbers.
float gk_lgamma(float x) {
    float z = abs(x), logarithm = gk_log(z), w = 1.0 / z;
    float r = gk_mul(z - 0.5, gk_sub(logarithm, 1.0)) + (0.41893853 + w * (0.083333336 - w * w / 360.0));
    float reflected = -gk_log(z * gk_sin_pi(abs(gk_sub(z, roundEven(z)))) / gk_pi) - r;
    r = z < 12.0 ? gk_log(abs(gk_gamma(x))) : gk_signbit(x) ? reflected : r;
    return gk_isnan(x) ? x : gk_isinf(x) || (x <= 0.0 && floor(x) == x) ? gk_infinity : r;
}
