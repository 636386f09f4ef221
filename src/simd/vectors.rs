//! A point, a direction or a colour in each lane.

use std::ops::{Add, Mul, Neg, Sub};

use glam::Vec3A;

use super::mask::{Choice, Spread};
use super::{Floats, Mask, Simd};

#[derive(Clone, Copy, Debug)]
pub struct Vectors<S: Simd> {
    pub x: Floats<S>,
    pub y: Floats<S>,
    pub z: Floats<S>,
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn new(x: Floats<S>, y: Floats<S>, z: Floats<S>) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn splat(simd: S, v: Vec3A) -> Self {
        Self::new(Floats::splat(simd, v.x), Floats::splat(simd, v.y), Floats::splat(simd, v.z))
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, Vec3A::ZERO)
    }

    /// The three columns of a table's row that begin at `first`.
    #[inline(always)]
    pub fn at(row: &[Floats<S>], first: usize) -> Self {
        Self::new(row[first], row[first + 1], row[first + 2])
    }

    /// The three vectors that begin a table's row.
    #[inline(always)]
    pub fn axes(row: &[Floats<S>]) -> [Self; 3] {
        [Self::at(row, 0), Self::at(row, 3), Self::at(row, 6)]
    }

    /// Its dot products with three axes.
    #[inline(always)]
    pub fn on_axes(self, [x, y, z]: [impl Spread<S, Self>; 3]) -> Self {
        Self::new(self.dot(x), self.dot(y), self.dot(z))
    }

    /// The sum of three axes, with its components for their weights.
    #[inline(always)]
    pub fn of_axes(self, [x, y, z]: [Self; 3]) -> Self {
        x.mul_add(self.x, y.mul_add(self.y, z * self.z))
    }

    #[inline(always)]
    pub fn simd(self) -> S {
        self.x.simd()
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Vec3A {
        Vec3A::new(self.x[lane], self.y[lane], self.z[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, v: Vec3A) {
        (self.x[lane], self.y[lane], self.z[lane]) = (v.x, v.y, v.z);
    }

    #[inline(always)]
    pub fn dot(self, other: impl Spread<S, Self>) -> Floats<S> {
        let other = other.spread(self.simd());
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        let (a, b) = (self, other);
        Self::new(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
    }

    #[inline(always)]
    pub fn length_squared(self) -> Floats<S> {
        self.dot(self)
    }

    #[inline(always)]
    pub fn normalize(self) -> Self {
        self * (1.0 / self.length_squared().sqrt())
    }

    /// `self * factor + term`.
    #[inline(always)]
    pub fn mul_add(self, factor: Floats<S>, term: impl Spread<S, Self>) -> Self {
        let term = term.spread(self.simd());
        Self::new(self.x.mul_add(factor, term.x), self.y.mul_add(factor, term.y), self.z.mul_add(factor, term.z))
    }

    /// The product component by component, as of two colours.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self::new(self.x * other.x, self.y * other.y, self.z * other.z)
    }

    /// The quotient component by component.
    #[inline(always)]
    pub fn over(self, other: Self) -> Self {
        Self::new(self.x / other.x, self.y / other.y, self.z / other.z)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self::new(self.x.abs(), self.y.abs(), self.z.abs())
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self::new(self.x.max(other.x), self.y.max(other.y), self.z.max(other.z))
    }

    /// The sum over the lanes.
    #[inline(always)]
    pub fn total(self) -> Vec3A {
        Vec3A::new(self.x.sum(), self.y.sum(), self.z.sum())
    }

    #[inline(always)]
    pub fn element_sum(self) -> Floats<S> {
        self.x + self.y + self.z
    }

    #[inline(always)]
    pub fn max_element(self) -> Floats<S> {
        self.x.max(self.y).max(self.z)
    }

    /// False for a NaN, which so goes on to be reported.
    #[inline(always)]
    pub fn is_zero(self) -> Mask<S> {
        self.abs().element_sum().is(0.0)
    }
}

impl<S: Simd> From<[Floats<S>; 3]> for Vectors<S> {
    #[inline(always)]
    fn from([x, y, z]: [Floats<S>; 3]) -> Self {
        Self { x, y, z }
    }
}

impl<S: Simd> Spread<S, Self> for Vectors<S> {
    #[inline(always)]
    fn spread(self, _: S) -> Self {
        self
    }
}

impl<S: Simd> Spread<S, Vectors<S>> for Vec3A {
    #[inline(always)]
    fn spread(self, simd: S) -> Vectors<S> {
        Vectors::splat(simd, self)
    }
}

impl<S: Simd> Spread<S, Vectors<S>> for f32 {
    #[inline(always)]
    fn spread(self, simd: S) -> Vectors<S> {
        Vectors::splat(simd, Vec3A::splat(self))
    }
}

impl<S: Simd> Spread<S, Vectors<S>> for Floats<S> {
    #[inline(always)]
    fn spread(self, _: S) -> Vectors<S> {
        Vectors::new(self, self, self)
    }
}

impl<S: Simd> Choice<S> for Vectors<S> {
    #[inline(always)]
    fn or_where(self, mask: Mask<S>, other: Self) -> Self {
        Self::new(mask.select(other.x, self.x), mask.select(other.y, self.y), mask.select(other.z, self.z))
    }
}

impl<S: Simd, T: Spread<S, Self>> Add<T> for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: T) -> Self {
        let other = other.spread(self.simd());
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl<S: Simd, T: Spread<S, Self>> Sub<T> for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: T) -> Self {
        let other = other.spread(self.simd());
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

impl<S: Simd, T: Spread<S, Floats<S>>> Mul<T> for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: T) -> Self {
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }
}

impl<S: Simd> Neg for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y, -self.z)
    }
}
