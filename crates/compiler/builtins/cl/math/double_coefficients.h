// Written by coefficients.py, which says what each polynomial stands for.
#pragma once

// Error 2^-57.9
static constant double EXP_TERMS[] = {0x1.000000000000ap-1, 0x1.55555555555p-3, 0x1.55555555506a3p-5,
    0x1.111111112637ep-7, 0x1.6c16c1847f364p-10, 0x1.a01a01327ed91p-13, 0x1.a01999443c28ap-16, 0x1.71df133f61643p-19,
    0x1.28ae187f27943p-22, 0x1.ad9bee20e1aep-26};
// Error 2^-61.5
static constant double EXPM1_TERMS[] = {0x1p-1, 0x1.5555555555559p-3, 0x1.555555555554dp-5, 0x1.111111110f653p-7,
    0x1.6c16c16c1ab03p-10, 0x1.a01a01b004a1dp-13, 0x1.a01a018e0ca0cp-16, 0x1.71ddf80bdb931p-19, 0x1.27e5133fca27bp-22,
    0x1.af5f336df6c6dp-26, 0x1.1f1a2cac8abb8p-29};
// Error 2^-57.4
static constant double EXP2_TERMS[] = {0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a4p-3, 0x1.c6b08d704a126p-5,
    0x1.3b2ab6fba019fp-7, 0x1.5d87fe78a03dp-10, 0x1.4309130ec4f77p-13, 0x1.ffcbfc5d3f8a2p-17, 0x1.62bfc7c2e9b09p-20,
    0x1.b52537a70ec26p-24, 0x1.e61b1eeb860bfp-28, 0x1.e952353c0dfa7p-32};
// Error 2^-57.3
static constant double EXP10_TERMS[] = {0x1.26bb1bbb55516p+1, 0x1.53524c73cea77p+1, 0x1.0470591de2b44p+1,
    0x1.2bd7609fd5052p+0, 0x1.1429ffd220f4ep-1, 0x1.a7ed70a1a9e8bp-3, 0x1.16e4dee67f12bp-4, 0x1.41165eb5722f1p-6,
    0x1.4899ef372efacp-8, 0x1.2f7412cae2299p-10, 0x1.f74a24bc1f2f8p-13};
// Error 2^-61.5
static constant double SINH_TERMS[] = {0x1.5555555555556p-3, 0x1.111111111103fp-7, 0x1.a01a01a031b1fp-13,
    0x1.71de3a40377dcp-19, 0x1.ae646b66196b9p-26, 0x1.6118d5fb0ba54p-33, 0x1.b5318850b3e62p-41};
// Error 2^-61.2
static constant double TANH_TERMS[] = {-0x1.5555555555552p-2, 0x1.1111111110c55p-3, -0x1.ba1ba1b9d1c9dp-5,
    0x1.664f4870ce692p-6, -0x1.226e32d0f31c2p-7, 0x1.d6d35a6b43738p-9, -0x1.7d9c357d2d411p-10, 0x1.350b9b0dced7dp-11,
    -0x1.f1141c0af0833p-13, 0x1.801e3ce146a0cp-14, -0x1.facff7e39b0c6p-16, 0x1.9616f54b0dbdp-18};
// Error 2^-66.3
static constant double ATANH_TAIL_TERMS[] = {0x1.9999999999b2fp-2, 0x1.2492492457f52p-2, 0x1.c71c722d3a683p-3,
    0x1.745ce9f254108p-3, 0x1.3b1ee95fbdf9bp-3, 0x1.0f8026fd8dac7p-3, 0x1.0e407a848b5c9p-3};
// Error 2^-30.8
static constant double CBRT_TERMS[] = {0x1.fffffffecfc0fp-1, 0x1.555554564a526p-2, -0x1.c71c62853204dp-4,
    0x1.f9b204c603e89p-5, -0x1.5128f9b1cdb95p-5, 0x1.ed4584bfa1856p-6, -0x1.7db7afd6632f8p-6, 0x1.460dc2061be16p-6,
    -0x1.2c933a9be081fp-6, 0x1.5fe79b85eefd4p-7};
// Error 2^-59.5
static constant double LOG_TERMS[] = {0x1.5555555555592p-1, 0x1.999999997ff6ap-2, 0x1.24924941dac01p-2,
    0x1.c71c521a956b1p-3, 0x1.74663b88c22bbp-3, 0x1.39a20e5b0c6cap-3, 0x1.2f02362cc6775p-3};
// Error 2^-57.9
static constant double SIN_TERMS[] = {-0x1.5555555555548p-3, 0x1.111111110f757p-7, -0x1.a01a019bf0f95p-13,
    0x1.71de355dc736bp-19, -0x1.ae5e53566aa14p-26, 0x1.5d8ddb0210811p-33};
// Error 2^-63.8
static constant double COS_TERMS[] = {-0x1p-1, 0x1.555555555554ap-5, -0x1.6c16c16c14e46p-10, 0x1.a01a019c67fp-16,
    -0x1.27e4f7d858f4bp-22, 0x1.1ee9cc40efc2ap-29, -0x1.8f9f1ae95b8fap-37};
// Error 2^-55.9
static constant double ASIN_TERMS[] = {0x1.555555555539p-3, 0x1.333333336e7ebp-4, 0x1.6db6db427c82ep-5,
    0x1.f1c72c3822633p-6, 0x1.6e89f45661f1ap-6, 0x1.1c6be0448ba1cp-6, 0x1.c6fdddcbd0f97p-7, 0x1.8ec2410dc1e83p-7,
    0x1.abd5be84d24e4p-8, 0x1.3ff04ae1ddbd5p-6, -0x1.09cc524e1e53dp-6, 0x1.056b185bd5decp-5};
// Error 2^-55.0
static constant double ATAN_TERMS[] = {-0x1.555555555544bp-2, 0x1.9999999984017p-3, -0x1.2492491f9f3e7p-3,
    0x1.c71c709d8f2d3p-4, -0x1.745d0228e4861p-4, 0x1.3b12b297acb7dp-4, -0x1.11089ac7cae0ep-4, 0x1.e178004fb59f2p-5,
    -0x1.ad3262614b6a3p-5, 0x1.7ee2f5742320fp-5, -0x1.4f42e253b4632p-5, 0x1.1711f92f93691p-5, -0x1.a71c5b0c54b71p-6,
    0x1.1621d414726fep-6, -0x1.2ce7b3052e0bbp-7, 0x1.f94a6ff181996p-9, -0x1.3110a286250bdp-10, 0x1.d38c6583150f6p-13,
    -0x1.53be9b7430fa8p-16};
// Error 2^-56.0
static constant double ERF_TERMS[] = {0x1.06eba8214db68p-3, -0x1.812746b0379b2p-2, 0x1.ce2f21a0408cfp-4,
    -0x1.b82ce311edfd3p-6, 0x1.565bccf7e097ap-8, -0x1.c02db0144c833p-11, 0x1.f9a2b74d40cbep-14, -0x1.f4ca1fcf9e137p-17,
    0x1.b97e3f4d320b5p-20, -0x1.5bfe587d78e4ap-23, 0x1.d6e3118a97cc9p-27, -0x1.ab1368ac3b0bp-31};
// Error 2^-53.0
static constant double LOG_ERFC_TERMS[] = {-0x1.d97fbf27aa2a4p+0, -0x1.51c9b0006c05p+1, -0x1.afabc11a42549p-1,
    -0x1.5477f07ca4e1dp-5, 0x1.48c9cee292a5ep-7, -0x1.033eebbb95d91p-9, 0x1.f195e36651bebp-13, 0x1.bb503658534p-16,
    -0x1.cc2f80445457p-16, 0x1.4e855520c6a8dp-17, -0x1.43af597c6200dp-19, 0x1.a8e190cc9f546p-22, -0x1.37cc0d8e16bfap-25,
    -0x1.8a556a187f79cp-33, 0x1.dd2ae8c446e3p-32, -0x1.27f4aeecdd4b1p-35};
// Error 2^-53.4
static constant double ERFC_TERMS[] = {0x1.12f21ddd9f5e2p+0, -0x1.c44c471baa378p-1, 0x1.2e326945de288p-1,
    -0x1.3deb21415db08p-2, 0x1.e995f11b163dap-4, -0x1.b78993d6e4885p-6, -0x1.3dd3e6f9725ep-10, 0x1.8dae3a39d017cp-9,
    -0x1.1f78e485ef069p-11, -0x1.2239007f8b377p-12, 0x1.c32617f8b6e8fp-14, 0x1.fdff32d3bf3ffp-16,
    -0x1.252c282c8bf56p-16, -0x1.3ea2fb1ed392bp-18, 0x1.74bb63ce40a5ep-19, 0x1.0a8914d37a69ap-20,
    -0x1.cc96ce8ba98c1p-22, -0x1.d7b8307cc5175p-23, 0x1.20387ee031d18p-24, 0x1.26a3ff36903afp-25,
    -0x1.6e113706530d9p-27};
// Error 2^-54.0
static constant double STIRLING_TERMS[] = {0x1.5555555555555p-4, -0x1.6c16c16c10955p-9, 0x1.a01a015d9c45cp-11,
    -0x1.381331c890fcbp-11, 0x1.b920c1f270e7bp-11, -0x1.ee68f53da9cabp-10, 0x1.4661dddc1f715p-8};
// Error 2^-54.7
static constant double LGAMMA_TERMS[] = {0x1.eeb95b094c191p-2, -0x1.2aed059bd608ap-3, 0x1.01af62a292bd5p-4,
    -0x1.007aa83cee1fbp-5, 0x1.133423523e4a9p-6, -0x1.34dbda148cd7cp-7, 0x1.64f0668693835p-8, -0x1.a503523bf2d48p-9,
    0x1.f8149d400ebecp-10, -0x1.313e88023e23p-10, 0x1.750f2373049b6p-11, -0x1.cb4581b92bf9dp-12, 0x1.1bff9825ccc74p-12,
    -0x1.62307a8c7ced2p-13, 0x1.cca2207c3e70fp-14, -0x1.16432e99508b3p-14, 0x1.a9d12a70f157cp-17,
    -0x1.b8159d206e715p-16, 0x1.55db0491d16b8p-13, -0x1.7c0248b50fd72p-17, -0x1.14e12b099bb4dp-11,
    -0x1.2b3feb91cfe1fp-19, 0x1.718957705aa1ep-10, -0x1.9e310b9e5f225p-18, -0x1.53b27a281da0ap-9, 0x1.7a4aca72619c1p-18,
    0x1.a06af61764c96p-9, -0x1.9fe3e8f3be88fp-18, -0x1.307a9457858eap-9, 0x1.8ee5658651d5dp-19, 0x1.925fd373cac37p-11,
    -0x1.930ae37fd766ap-21};

// Sums of pieces. A short piece times a small integer is exact.
static constant double LN_2[] = {0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43};
static constant double LOG10_2[] = {0x1.34413509f8p-2, -0x1.80433b83b532ap-44};
static constant double TWO_THIRDS[] = {0x1.5555555555555p-1, 0x1.5555555555555p-55};
static constant double CBRT_2[] = {0x1.428a2f98d728bp+0};
static constant double HALF_PI[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
static constant double HALF_PI_SHORT[] = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104};
static constant double LN_SQRT_TWO_PI[] = {0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55};
// The bits of 2 / pi, after a word of zeros.
static constant ulong TWO_OVER_PI[] = {0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab};
