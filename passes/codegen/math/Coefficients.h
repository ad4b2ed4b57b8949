// Written by generate_coefficients.py.
#pragma once

#include "passes/codegen/math/Term.h"

#include <cstdint>

namespace ingot::mathlib {

inline constexpr double kModerateAngle = 131072;
inline constexpr double kErfLimitF32 = 4;
inline constexpr double kErfcCentre = 3;
inline constexpr double kErfcLimitF32 = 10.5;
inline constexpr double kErfcLimitF64 = 28;

// Constants as sums. Leading parts are short, so that their multiples are exact.
inline constexpr double kLn2PartsF32[] = {0.693145751953125, 1.428606765330187e-06};
inline constexpr double kLn2PartsF64[] = {0.6931471805598903, 5.497923018708371e-14};
inline constexpr double kLog10Of2PartsF32[] = {0.30103302001953125, -3.024355464731343e-06};
inline constexpr double kLog10Of2PartsF64[] = {0.30102999566395283, 2.8363394551044964e-14};
inline constexpr double kHalfPiPartsF64[] = {1.5707963267923333, 2.5633441515839558e-12,
                                             1.0562999066987428e-23};

// These need no short parts: they go into a fused multiply-add or an exact product.
inline constexpr double kHalfPiPartsF32[] = {1.5707963705062866, -4.371138828673793e-08,
                                             -1.7151245100058819e-15};
inline constexpr double kTwoThirdsParts[] = {0.6666666666666666, 3.700743415417188e-17};

// The binary digits of 2/pi, after one word of zeros.
inline constexpr uint64_t kTwoOverPiWords[] = {0x0,
                                               0xa2f9836e4e441529,
                                               0xfc2757d1f534ddc0,
                                               0xdb6295993c439041,
                                               0xfe5163abdebbc561,
                                               0xb7246e3a424dd2e0,
                                               0x6492eea09d1921c,
                                               0xfe1deb1cb129a73e,
                                               0xe88235f52ebb4484,
                                               0xe99c7026b45f7e41,
                                               0x3991d639835339f4,
                                               0x9c845f8bbdf9283b,
                                               0x1ff897ffde05980f,
                                               0xef2f118b5a0a6d1f,
                                               0x6d367ecf27cb09b7,
                                               0x4f463f669e5fea2d,
                                               0x7527bac7ebe5f17b,
                                               0x3d0739f78a5292ea,
                                               0x6bfb5fb11f8d5d08,
                                               0x56033046fc7b6bab};

// exp(x) = 1 + x P(x)
inline constexpr double kExpF32[] = {0.9999998211860657, 0.49999183416366577, 0.16667389869689941,
                                     0.04189467802643776, 0.008304771967232227};
inline constexpr double kExpF64[] = {1.0,
                                     0.500000000000001,
                                     0.16666666666666363,
                                     0.041666666666531904,
                                     0.008333333333492208,
                                     0.0013888888943109983,
                                     0.0001984126953208785,
                                     2.480149365176134e-05,
                                     2.7557555757425644e-06,
                                     2.763005351590556e-07,
                                     2.5011007787386492e-08};
inline constexpr Polynomial kExp{kExpF32, kExpF64};

// expm1(x) = x + x^2 P(x)
inline constexpr double kExpm1F32[] = {0.5, 0.16666549444198608, 0.04166702926158905,
                                       0.008366010151803493, 0.001389254699461162};
inline constexpr double kExpm1F64[] = {0.5,
                                       0.16666666666666674,
                                       0.04166666666666656,
                                       0.00833333333332285,
                                       0.0013888888888941024,
                                       0.0001984126988329122,
                                       2.4801587207878407e-05,
                                       2.7557246867244454e-06,
                                       2.755737638947155e-07,
                                       2.5108166271547644e-08,
                                       2.088255574680237e-09};
inline constexpr Polynomial kExpm1{kExpm1F32, kExpm1F64};

// 2 atanh(s) = 2s + s^3 P(s^2)
inline constexpr double kLogF32[] = {0.6666677594184875, 0.3997754156589508, 0.2987169623374939};
inline constexpr double kLogF64[] = {0.6666666666666734,  0.399999999994147,   0.2857142874238521,
                                     0.22222198573316013, 0.18183564323114906, 0.15314050564715959,
                                     0.1479594999180305};
inline constexpr Polynomial kLog{kLogF32, kLogF64};

// 2 atanh(s) = 2s + 2s^3/3 + s^5 P(s^2)
inline constexpr double kLogTailF64[] = {
    0.3999999999999998,  0.285714285714451,   0.2222222221753944,  0.1818181886995043,
    0.15384556895824783, 0.13336316464048875, 0.11674837897840583, 0.1198885157584269};
inline constexpr Polynomial kLogTail{{}, kLogTailF64};

// sin(x) = x + x^3 P(x^2)
inline constexpr double kSinF32[] = {-0.16666653752326965, 0.008332102559506893,
                                     -0.00019507281831465662};
inline constexpr double kSinF64[] = {-0.16666666666666624,    0.008333333333320663,
                                     -0.00019841269828393084, 2.755731319672265e-06,
                                     -2.5050679937044168e-08, 1.5892229551083593e-10};
inline constexpr Polynomial kSin{kSinF32, kSinF64};

// cos(x) = 1 + x^2 P(x^2)
inline constexpr double kCosF32[] = {-0.5, 0.04166661575436592, -0.0013886570231989026,
                                     2.4373168344027363e-05};
inline constexpr double kCosF64[] = {-0.5,
                                     0.041666666666666435,
                                     -0.001388888888885847,
                                     2.4801587282284007e-05,
                                     -2.755731264991322e-07,
                                     2.0875523031287153e-09,
                                     -1.1350370624834945e-11};
inline constexpr Polynomial kCos{kCosF32, kCosF64};

// asin(x) = x + x^3 P(x^2)
inline constexpr double kAsinF32[] = {0.16666752099990845, 0.07495297491550446, 0.04547040909528732,
                                      0.024179385975003242, 0.04216648265719414};
inline constexpr double kAsinF64[] = {
    0.16666666666665408,  0.07500000000336987,  0.04464285682834462,   0.030381959136361155,
    0.02237175806535542,  0.017359704520963214, 0.013885238070372015,  0.012169193142289111,
    0.006528060808641146, 0.019528018044245296, -0.016223847792624164, 0.03191198254861042};
inline constexpr Polynomial kAsin{kAsinF32, kAsinF64};

// atan(x) = x + x^3 P(x^2)
inline constexpr double kAtanF32[] = {
    -0.33333152532577515, 0.19993773102760315, -0.14211052656173706,  0.1066599041223526,
    -0.07552183419466019, 0.04321149364113808, -0.016367707401514053, 0.0029206383042037487};
inline constexpr double kAtanF64[] = {
    -0.3333333333333307,   0.1999999999995146,    -0.14285714282575052,    0.11111111007025254,
    -0.09090907002984831,  0.0769227983929661,    -0.06666404058115012,    0.05880527820271501,
    -0.05253518587273341,  0.047223223602443215,  -0.042191793913775144,   0.03664192083451329,
    -0.02990387565954208,  0.021984876031835313,  -0.01390058284610702,    0.0071965202310939275,
    -0.002884927685891239, 0.0008313252605903086, -0.00015216163606295057, 1.3225155715497386e-05};
inline constexpr Polynomial kAtan{kAtanF32, kAtanF64};

// log(erfc(x)) = -x + x P(x)
inline constexpr double kLogErfcF32[] = {
    -0.12837916612625122,  -0.6366193890571594,     -0.10277783125638962,
    0.019153065979480743,  0.000160390671226196,    -0.0016670215409249067,
    0.0006328333402052522, -0.00011764020018745214, 9.256136763724498e-06};
inline constexpr Polynomial kLogErfc{kLogErfcF32, {}};

// erf(x) = x + x P(x^2)
inline constexpr double kErfNearZeroF64[] = {
    0.12837916709551256,     -0.3761263890318355,     0.11283791670945251,
    -0.026866170643275965,   0.005223977607421866,    -0.0008548325989638129,
    0.00012055295319182998,  -1.4924744645168663e-05, 1.6447517526291875e-06,
    -1.6209175220941812e-07, 1.3722975011652326e-08,  -7.801189312075911e-10};
inline constexpr Polynomial kErfNearZero{{}, kErfNearZeroF64};

// (1 + 2x) exp(x^2) erfc(x) = P((x - kErfcCentre) / (x + kErfcCentre))
inline constexpr double kErfcF32[] = {
    1.2530081272125244,    -0.13562102615833282,   -0.04756627231836319, 0.1296415627002716,
    -0.1192181259393692,   0.06836555898189545,    -0.0240193959325552,  0.002201987663283944,
    0.0022137530613690615, -0.00017004978144541383};
inline constexpr double kErfcF64[] = {
    1.2530080582697296,      -0.13562110612458053,    -0.04756229435344914,
    0.12964515870269053,     -0.11927366341539405,    0.0683080273462884,
    -0.023770514916732287,   0.0025293917810080982,   0.001888690335178743,
    -0.000779831977349202,   -0.00010515961066132295, 0.00012509784513063855,
    4.9485111631807815e-06,  -2.0095653198933212e-05, -7.282014875204603e-07,
    3.462022164099618e-06,   3.494429824647523e-07,   -6.025530368832645e-07,
    -1.3095725956236692e-07, 9.015777179455744e-08,   3.243176986634712e-08,
    -7.992128274281587e-09,  -3.981080327965155e-09};
inline constexpr Polynomial kErfc{kErfcF32, kErfcF64};

} // namespace ingot::mathlib
