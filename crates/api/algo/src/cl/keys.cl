// Keys as unsigned integers of type bits_t.

#define SIGN ((bits_t)1 << (8 * sizeof(bits_t) - 1))

// An integer that has the order of the key. That of floats is their total order.
bits_t ordered(bits_t key) {
    bits_t flip = IS_FLOAT ? (bits_t)(SIGN | -(key >> (8 * sizeof(bits_t) - 1))) : IS_SIGNED ? SIGN : 0;
    return key ^ flip;
}

