// Written by coefficients.py, which says what each polynomial stands for.
#pragma once

// Error 2^-28.2
static constant float EXP_TERMS[] = {0x1.fffffcp-2f, 0x1.555492p-3f, 0x1.5558aap-5f, 0x1.12398ap-7f, 0x1.6a5424p-10f};
// Error 2^-31.0
static constant float EXPM1_TERMS[] = {0x1p-1f, 0x1.555554p-3f, 0x1.5554fp-5f, 0x1.111302p-7f, 0x1.6d4374p-10f,
    0x1.9e157p-13f};
// Error 2^-27.9
static constant float EXP2_TERMS[] = {0x1.62e43p-1f, 0x1.ebfbd6p-3f, 0x1.c6af74p-5f, 0x1.3b31fcp-7f, 0x1.5f0cb4p-10f,
    0x1.3ec28ap-13f};
// Error 2^-28.1
static constant float EXP10_TERMS[] = {0x1.26bb1cp+1f, 0x1.535246p+1f, 0x1.046f9ap+1f, 0x1.2bddcep+0f, 0x1.156bbap-1f,
    0x1.a2cf7ep-3f};
// Error 2^-31.4
static constant float SINH_TERMS[] = {0x1.555556p-3f, 0x1.1110eap-7f, 0x1.a01c2p-13f, 0x1.7677a8p-19f};
// Error 2^-27.7
static constant float TANH_TERMS[] = {-0x1.555532p-2f, 0x1.110704p-3f, -0x1.b838ap-5f, 0x1.5211c2p-6f, -0x1.758f96p-8f};
// Error 2^-36.8
static constant float ATANH_TAIL_TERMS[] = {0x1.999ap-2f, 0x1.245282p-2f, 0x1.dfa076p-3f};
// Error 2^-13.7
static constant float CBRT_TERMS[] = {0x1.00048ap+0f, 0x1.55a158p-2f, -0x1.d9f862p-4f, 0x1.dcdc8cp-5f};
// Error 2^-27.8
static constant float LOG_TERMS[] = {-0x1.fffff8p-2f, 0x1.55555p-2f, -0x1.000432p-2f, 0x1.99a414p-3f, -0x1.5425bep-3f,
    0x1.226ea8p-3f, -0x1.0f40a8p-3f, 0x1.085c1ep-3f, -0x1.38356ap-4f};
// Error 2^-23.3
static constant float NATIVE_EXP2_TERMS[] = {0x1.62e42ap-1f, 0x1.ebf9bap-3f, 0x1.c6b69ep-5f, 0x1.3ceb14p-7f,
    0x1.5bfb8cp-10f};
// Error 2^-22.3
static constant float NATIVE_LOG2_TERMS[] = {0x1.715476p+0f, -0x1.715528p-1f, 0x1.ec75ccp-2f, -0x1.70e13ap-2f,
    0x1.261a68p-2f, -0x1.fe0c56p-3f, 0x1.dde28ap-3f, -0x1.27e6cap-3f};
// Error 2^-27.7
static constant float SIN_TERMS[] = {-0x1.555544p-3f, 0x1.1106aap-7f, -0x1.990d5ap-13f};
// Error 2^-32.6
static constant float COS_TERMS[] = {-0x1p-1f, 0x1.555548p-5f, -0x1.6c0b04p-10f, 0x1.99989p-16f};
// Error 2^-27.6
static constant float ASIN_TERMS[] = {0x1.5555c8p-3f, 0x1.330206p-4f, 0x1.747b72p-5f, 0x1.8c415ap-6f, 0x1.5959aap-5f};
// Error 2^-25.8
static constant float ATAN_TERMS[] = {-0x1.5554dcp-2f, 0x1.9978ecp-3f, -0x1.230a96p-3f, 0x1.b4dedep-4f, -0x1.355192p-4f,
    0x1.61f14ep-5f, -0x1.0c1c46p-6f, 0x1.7eb204p-9f};
// Error 2^-27.4
static constant float NATIVE_SINPI_TERMS[] = {0x1.921fb2p+1f, -0x1.4abbcp+2f, 0x1.4668d8p+1f, -0x1.3250cap-1f,
    0x1.3dec62p-4f};
// Error 2^-24.1
static constant float NATIVE_COSPI_TERMS[] = {-0x1.3bd3bp+2f, 0x1.03bd9ep+2f, -0x1.5502d2p+0f, 0x1.c2a53p-3f};
// Error 2^-29.3
static constant float ERF_TERMS[] = {0x1.06eba8p-3f, -0x1.81273ep-2f, 0x1.ce2cf2p-4f, -0x1.b7f88cp-6f, 0x1.54017p-8f,
    -0x1.a3d7ecp-11f, 0x1.4916f2p-14f};
// Error 2^-25.9
static constant float LOG_ERFC_TERMS[] = {-0x1.d97fcp+0f, -0x1.51c96ep+1f, -0x1.afba8ep-1f, -0x1.503666p-5f,
    0x1.283e96p-7f, -0x1.2ecc9ep-10f};
// Error 2^-25.7
static constant float ERFC_TERMS[] = {0x1.12f21ep+0f, -0x1.c44c4p-1f, 0x1.2e324p-1f, -0x1.3deceap-2f, 0x1.e9acap-4f,
    -0x1.b688bcp-6f, -0x1.5cd7e4p-10f, 0x1.715dfep-9f, -0x1.513d38p-12f};
// Error 2^-25.0
static constant float STIRLING_TERMS[] = {0x1.555556p-4f, -0x1.6c2a12p-9f, 0x1.aa8fbp-11f};
// Error 2^-25.0
static constant float LGAMMA_TERMS[] = {0x1.eeb95cp-2f, -0x1.2aed06p-3f, 0x1.01ae4cp-4f, -0x1.007a52p-5f,
    0x1.138e14p-6f, -0x1.34f46cp-7f, 0x1.587664p-8f, -0x1.a1c598p-9f, 0x1.685eeap-9f, -0x1.4d9266p-10f,
    -0x1.0f2d34p-10f, -0x1.931f56p-13f, 0x1.cc81eep-10f, -0x1.bf33d2p-12f};

// Sums of pieces. A short piece times a small integer is exact.
static constant float LN_2[] = {0x1.62e4p-1f, 0x1.7f7d1cp-20f};
static constant float LOG10_2[] = {0x1.344p-2f, 0x1.3509f8p-18f};
static constant float TWO_THIRDS[] = {0x1.555556p-1f, -0x1.555556p-26f};
static constant float CBRT_2[] = {0x1.428a3p+0f};
static constant float HALF_PI[] = {0x1.921fb6p+0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f};
static constant double HALF_PI_SHORT[] = {0x1.921fb544p+0, 0x1.0b4611a626331p-34};
static constant double TWO_OVER_PI[] = {0x1.45f306ep-1, -0x1.b1bbeadp-32, -0x1.80f62a1p-62, 0x1.1f534dep-92,
    -0x1.f924eb5p-123, -0x1.9b0ef1cp-154, 0x1.07f9459p-186};
static constant float HALF_PI_SINGLES[] = {0x1.922p+0f, -0x1.2aeep-18f, -0x1.e974p-35f, 0x1.1a6264p-54f};
static constant float LN_SQRT_TWO_PI[] = {0x1.d67f1cp-1f, 0x1.0c97d6p-26f};
// The bits of 2 / pi, after a word of zeros.
static constant uint TWO_OVER_PI_WORDS[] = {0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599,
    0x3c439041, 0xfe5163ab};
