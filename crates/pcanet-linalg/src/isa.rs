use std::sync::OnceLock;

use pulp::{Simd, WithSimd};

/// An instruction set that the CPU supports. Every kernel runs on each of them.
#[derive(Debug, Clone, Copy)]
pub struct Isa(Token);

#[derive(Debug, Clone, Copy)]
enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    /// AVX-512's lane count in scalar code, so that its remainder handling is tested on any CPU.
    #[cfg(test)]
    SixteenLanes,
    Scalar,
}

impl Isa {
    /// Every supported instruction set, widest first and scalar last.
    pub fn list_available() -> Vec<Self> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Token::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Token::Neon),
            #[cfg(test)]
            Some(Token::SixteenLanes),
            Some(Token::Scalar),
        ];
        tokens.into_iter().flatten().map(Self).collect()
    }

    /// `avx512`, `avx2`, `neon` or `scalar`.
    pub fn get_name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Token::Neon(_) => "neon",
            #[cfg(test)]
            Token::SixteenLanes => "sixteen lanes",
            Token::Scalar => "scalar",
        }
    }

    /// The number of f32 lanes in a vector.
    #[inline]
    pub(crate) fn lane_count(self) -> usize {
        fn get_lane_count<S: Simd>(_: S) -> usize {
            S::F32_LANES
        }
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(simd) => get_lane_count(simd),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(simd) => get_lane_count(simd),
            #[cfg(target_arch = "aarch64")]
            Token::Neon(simd) => get_lane_count(simd),
            #[cfg(test)]
            Token::SixteenLanes => get_lane_count(pulp::Scalar512b),
            Token::Scalar => get_lane_count(pulp::Scalar),
        }
    }

    /// Runs `operation` compiled for this instruction set, so that the compiler can auto-vectorise it.
    ///
    /// Only inlined code is affected: mark the closure and its callees `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorize<R>(self, operation: impl FnOnce() -> R) -> R {
        struct ClosureKernel<F>(F);
        impl<R, F: FnOnce() -> R> WithSimd for ClosureKernel<F> {
            type Output = R;
            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> R {
                (self.0)()
            }
        }
        self.dispatch(ClosureKernel(operation))
    }

    /// Runs `iteration_count` iterations of independent multiply-adds and returns the operation count, for measuring
    /// peak throughput.
    pub fn run_multiply_add_loop(self, iteration_count: usize) -> usize {
        self.dispatch(MultiplyAddLoop(iteration_count))
    }

    #[inline(always)]
    pub(crate) fn dispatch<Op: WithSimd>(self, op: Op) -> Op::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(simd) => Simd::vectorize(simd, op),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(simd) => Simd::vectorize(simd, op),
            #[cfg(target_arch = "aarch64")]
            Token::Neon(simd) => Simd::vectorize(simd, op),
            #[cfg(test)]
            Token::SixteenLanes => Simd::vectorize(pulp::Scalar512b, op),
            Token::Scalar => Simd::vectorize(pulp::Scalar, op),
        }
    }
}

struct MultiplyAddLoop(usize);

impl WithSimd for MultiplyAddLoop {
    type Output = usize;
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let factor = simd.splat_f32s(std::hint::black_box(0.5));
        let mut chains = std::hint::black_box([factor; 12]);
        for _ in 0..self.0 {
            for chain in &mut chains {
                *chain = simd.mul_add_e_f32s(*chain, factor, factor);
            }
        }
        std::hint::black_box(chains.into_iter().fold(factor, |sum, chain| simd.add_f32s(sum, chain)));
        self.0 * 12 * S::F32_LANES
    }
}

impl Default for Isa {
    /// The widest instruction set, or the one named by the environment variable `PCANET_ISA` if it is supported.
    fn default() -> Self {
        static DEFAULT_ISA: OnceLock<Isa> = OnceLock::new();
        *DEFAULT_ISA.get_or_init(|| {
            let (available, requested) = (Self::list_available(), std::env::var("PCANET_ISA").unwrap_or_default());
            available.iter().copied().find(|isa| isa.get_name() == requested).unwrap_or(available[0])
        })
    }
}
