//! Picks the widest instructions at hand, at run time.
//!
//! Every path does the same operations in the same order, with no fused multiply-add, so they
//! agree to the bit and machines of one cluster see the same objects.

/// How many objects are worked on at once.
pub(crate) const LANES: usize = 16;

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Path);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Path {
    Scalar,
    /// SSE2 or NEON, through glam.
    Four,
    /// With POPCNT, BMI1 and BMI2.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// AVX-512F, and all of the above.
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Simd {
    /// From plain scalar code to the widest.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let has_avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2");
        let paths = [
            (Path::Scalar, true),
            (Path::Four, true),
            #[cfg(target_arch = "x86_64")]
            (Path::Avx2, has_avx2),
            #[cfg(target_arch = "x86_64")]
            (Path::Avx512, has_avx2 && is_x86_feature_detected!("avx512f")),
        ];
        paths.into_iter().filter(|&(_, present)| present).map(|(path, _)| Self(path))
    }

    /// The widest.
    pub fn best() -> Self {
        Self::available().last().unwrap_or(Self(Path::Scalar))
    }

    /// The CPU has whatever it names.
    pub(crate) fn path(self) -> Path {
        self.0
    }

    /// Lets the compiler use this instruction set in `work`, which must be `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn run(self, work: impl FnOnce()) {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,popcnt,bmi1,bmi2")]
        fn with_avx2(work: impl FnOnce()) {
            work();
        }

        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx512f,popcnt,bmi1,bmi2")]
        fn with_avx512(work: impl FnOnce()) {
            work();
        }

        match self.0 {
            Path::Scalar | Path::Four => work(),
            // SAFETY: only `available` makes this path, after detecting its features.
            #[cfg(target_arch = "x86_64")]
            Path::Avx2 => unsafe { with_avx2(work) },
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            Path::Avx512 => unsafe { with_avx512(work) },
        }
    }
}

/// Starts fetching an item that will soon be used, so that several waits for memory overlap.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], place: usize) {
    prefetch_at(items.as_ptr().wrapping_add(place));
}

/// Likewise. The item need not exist.
#[inline(always)]
pub(crate) fn prefetch_at<T>(item: *const T) {
    let start = item.cast::<i8>();
    for _line in (0..size_of::<T>()).step_by(64).map(|offset| start.wrapping_add(offset)) {
        // SAFETY: a prefetch is only a hint, and no address can make it fault.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line)
        };
    }
}
