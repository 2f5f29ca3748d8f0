// The channels of texels of 8 and 16 bits.

// A sum with 2**23 has the rounded product in its lowest bits.
uvec4 gk_from_fractions(vec4 x) { return floatBitsToUint(x * 255.0 + 8388608.0) & 255u; }

vec4 gk_to_fractions(uvec4 n) { return vec4(ivec4(n)) * (1.0 / 255.0); }

// GLSL's own functions for float16 need 4.2, and may change a NaN's payload.
float gk_from_half(uint h) {
    uint size = h & 0x7FFFu, normal = (size << 13) + (size < 0x7C00u ? 0x38000000u : 0x70000000u);
    uint bits = size < 0x400u ? floatBitsToUint(float(int(size)) * gk_two_to(-24)) : normal;
    return uintBitsToFloat(bits | (h >> 15 << 31));
}

vec4 gk_from_halves(uvec4 h) {
    return vec4(gk_from_half(h.x), gk_from_half(h.y), gk_from_half(h.z), gk_from_half(h.w));
}

// From the bits of a number that a float16 holds exactly. A NaN whose payload is all lost is made quiet.
uint gk_to_half(uint bits) {
    uint size = bits & 0x7FFFFFFFu, h = (size - (size < 0x7F800000u ? 0x38000000u : 0x70000000u)) >> 13;
    h = size < 0x38800000u ? uint(gk_whole(uintBitsToFloat(size) * gk_two_to(24))) : h;
    return (size > 0x7F800000u && h == 0x7C00u ? 0x7E00u : h) | (bits >> 31 << 15);
}

uvec4 gk_to_halves(uvec4 bits) {
    return uvec4(gk_to_half(bits.x), gk_to_half(bits.y), gk_to_half(bits.z), gk_to_half(bits.w));
}
