// The conversions of `half` that x86 code calls where it has no instruction. An older libgcc lacks them.

#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define AS(To, value) ((union { __typeof__(value) from; To to; }){value}.to)

HIDDEN float __extendhfsf2(_Float16 value)
{
    uint32_t bits = AS(uint16_t, value), sign = bits >> 15 << 31, magnitude = bits & 0x7fff;
    if (magnitude >= 0x7c00)
        return AS(float, sign | 0x7f800000 | magnitude << 13 | (magnitude > 0x7c00) << 22);
    if (magnitude >= 0x400)
        return AS(float, sign | ((magnitude << 13) + ((127 - 15) << 23)));
    return AS(float, sign | AS(uint32_t, magnitude * 0x1p-24f));
}

HIDDEN _Float16 __truncdfhf2(double value)
{
    uint64_t bits = AS(uint64_t, value), magnitude = bits << 1 >> 1;
    double absolute = AS(double, magnitude);
    uint64_t result;
    if (absolute != absolute)
        result = 0x7e00 | (magnitude >> 42 & 0x3ff);
    else if (absolute >= 65520)
        result = 0x7c00;
    else if (absolute < 0x1p-14) // The sum's last place is that of a denormal `half`.
        result = AS(uint64_t, absolute + 0x1p28) & 0x7ff;
    else
        result = ((magnitude + (1ull << 41) - 1 + (magnitude >> 42 & 1)) >> 42) - ((1023 - 15) << 10);
    return AS(_Float16, (uint16_t)(bits >> 63 << 15 | result));
}

HIDDEN _Float16 __truncsfhf2(float value) { return __truncdfhf2(value); }
