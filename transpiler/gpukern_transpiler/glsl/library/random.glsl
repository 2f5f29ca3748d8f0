// The twin of intrinsics/random.py.

uint gk_scramble(uint x) {
    x = (x ^ (x >> 16)) * 0x85EBCA6Bu;
    x = (x ^ (x >> 13)) * 0xC2B2AE35u;
    return x ^ (x >> 16);
}

float gk_random(uint key0, uint key1, uint index, uint draw) {
    uint low = gk_scramble(key0 + 0x9E3779B9u), high = gk_scramble(key1 + low);
    uint state = gk_scramble(index ^ (gk_scramble(draw + low) ^ high));
    uint bits = gk_scramble(state + (gk_scramble(draw ^ high) + low)) ^ state;
    return float(int(bits >> 8)) * gk_two_to(-24);
}
