// Angles, and the inverse circular functions. Each polynomial is a minimax fit on the stated interval.

#define gk_pi 3.1415927

#define gk_half_pi 1.5707964

#define gk_degrees(x) ((x) * 57.29578)

#define gk_radians(x) ((x) * 0.017453292)

// asin(a) for a from 0 to 1/2; above that, half of acos(a).
float gk_asin_folded(float a) {
    float z = a > 0.5 ? 0.5 * gk_sub(1.0, a) : a * a, s = a > 0.5 ? gk_sqrt(z) : a;
    float p = 0.16666754 + z * (0.074952416 + z * (0.045477096 + z * (0.024147611 + z * 0.042218547)));
    return s + s * z * p;
}

float gk_asin(float x) {
    float r = gk_asin_folded(abs(x));
    return gk_copysign(abs(x) > 0.5 ? gk_half_pi - 2.0 * r : r, x);
}

float gk_acos(float x) {
    float r = gk_asin_folded(abs(x));
    return x > 0.5 ? 2.0 * r : x < -0.5 ? gk_pi - 2.0 * r : gk_half_pi - gk_times_sign(r, x);
}

// atan(t) for t from 0 to 1.
float gk_atan_octant(float t) {
    float z = t * t, p = -0.07580553 + z * (0.04355324 + z * (-0.016580997 + z * 0.002974543));
    return t + t * z * (-0.33333167 + z * (0.19994137 + z * (-0.14214206 + z * (0.10678929 + z * p))));
}

float gk_atan(float x) {
    bool steep = gk_magnitude(x) > 0x3F800000;
    float r = gk_atan_octant(steep ? 1.0 / abs(x) : abs(x));
    return gk_copysign(steep ? gk_half_pi - r : r, x);
}

float gk_atan2(float y, float x) {
    float low = min(abs(x), abs(y)), high = max(abs(x), abs(y));
    float r = gk_atan_octant(gk_iszero(high) ? gk_nought : gk_isinf(low) ? 1.0 : gk_div(low, high));
    r = abs(y) > abs(x) ? gk_half_pi - r : r;
    return gk_isnan(x) || gk_isnan(y) ? gk_nan : gk_copysign(gk_signbit(x) ? gk_pi - r : r, y);
}
