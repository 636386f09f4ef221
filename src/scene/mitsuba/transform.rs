//! The steps inside a `<transform>`.

use glam::{DAffine3, DMat3, DMat4, DVec3};

use super::element::Element;
use crate::scene::error::{Result, suggest};
use crate::scene::table::{Table, Value};

pub(super) fn step(element: &Element) -> Result<DAffine3> {
    let fail = |problem: &str| element.origin.error(problem);
    match element.tag.as_str() {
        "translate" => {
            element.allow(&["value", "x", "y", "z"])?;
            Ok(DAffine3::from_translation(element.vector(0.0)?))
        }
        "scale" => {
            element.allow(&["value", "x", "y", "z"])?;
            Ok(DAffine3::from_scale(element.vector(1.0)?))
        }
        "rotate" => {
            element.allow(&["value", "x", "y", "z", "angle"])?;
            let axis =
                element.vector(0.0)?.try_normalize().ok_or_else(|| fail("the axis is zero; add y=\"1\", say"))?;
            Ok(DAffine3::from_axis_angle(axis, element.numbers("angle", &[1])?[0].to_radians()))
        }
        "lookat" => {
            element.allow(&["origin", "target", "up"])?;
            let origin = element.triple("origin")?;
            let forward = (element.triple("target")? - origin).try_normalize();
            let forward = forward.ok_or_else(|| fail("`origin` and `target` are the same point"))?;
            let up = element.get("up").filter(|up| !up.is_empty()).map_or(Ok(DVec3::ZERO), |_| element.triple("up"))?;
            let up = if up == DVec3::ZERO { frame(forward).x_axis } else { up };
            let left =
                up.cross(forward).try_normalize().ok_or_else(|| fail("the view runs along `up`; change `up`"))?;
            Ok(DAffine3::from_cols(left, forward.cross(left), forward, origin))
        }
        "matrix" => match element.numbers("value", &[9, 16])? {
            rows if rows.len() == 9 => Ok(DAffine3::from_mat3(DMat3::from_cols_slice(&rows).transpose())),
            rows if rows[12..15].iter().all(|entry| entry.abs() < 1e-6) => {
                Ok(DAffine3::from_mat4(DMat4::from_cols_slice(&rows).transpose()))
            }
            _ => Err(fail("the last row must be 0 0 0 1; a matrix is written row by row")),
        },
        tag => {
            let remedy = suggest(tag, ["translate", "scale", "rotate", "lookat", "matrix"]);
            Err(fail(&format!("<{tag}> is not a step of a transform; {remedy}")))
        }
    }
}

/// The basis that Mitsuba puts around a unit vector (Duff et al. 2017).
pub(super) fn frame(z: DVec3) -> DMat3 {
    let (x, y) = z.any_orthonormal_pair();
    DMat3::from_cols(x, y, z)
}

/// A plugin's transform of this name, or the identity.
pub(super) fn named(plugin: &Table, key: &'static str) -> Result<DAffine3> {
    plugin.or(key, DAffine3::IDENTITY, |entry| match entry.value {
        Value::Transform(transform) if transform.as_affine3a().is_finite() => Ok(transform),
        _ => Err(entry.must_be("a <transform> that stays finite")),
    })
}

/// Whether it keeps angles.
pub(super) fn is_similarity(matrix: DMat3) -> bool {
    let gram = matrix.transpose() * matrix;
    gram.abs_diff_eq(DMat3::IDENTITY * gram.x_axis.x, 1e-3 * gram.x_axis.x)
}
