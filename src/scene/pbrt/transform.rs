//! The directives that change the current transform.

use glam::{DAffine3, DMat4, DVec3};

use super::{Reader, look_up};
use crate::scene::error::Result;
use crate::scene::table::{Table, Value};

fn arguments<const N: usize>(statement: &Table) -> Result<[f64; N]> {
    let numbers = statement.get("").and_then(|entry| match &entry.value {
        Value::Numbers(numbers) => numbers[..].try_into().ok(),
        _ => None,
    });
    numbers.ok_or_else(|| statement.origin.error(format!("`{}` needs {N} numbers", statement.tag)))
}

impl<'a> Reader<'a> {
    pub(super) fn transform(&mut self, statement: &'a Table) -> Result<()> {
        let (current, fail) = (self.state.to_world, |problem: &str| statement.origin.error(problem));
        let matrix = || match DMat4::from_cols_array(&arguments(statement)?) {
            matrix if matrix.row(3).truncate().abs().max_element() < 1e-6 && matrix.w_axis.w != 0.0 => {
                Ok(DAffine3::from_mat4(matrix / matrix.w_axis.w))
            }
            _ => Err(fail("every fourth number must be 0, 0, 0 and 1; a matrix is written column by column")),
        };
        let changed = match statement.tag.as_str() {
            "Identity" => DAffine3::IDENTITY,
            "Translate" => current * DAffine3::from_translation(arguments(statement)?.into()),
            "Scale" => current * DAffine3::from_scale(arguments(statement)?.into()),
            "Rotate" => {
                let [angle, axis @ ..] = arguments::<4>(statement)?;
                let axis = DVec3::from(axis).try_normalize().or((angle == 0.0).then_some(DVec3::Z));
                current * DAffine3::from_axis_angle(axis.ok_or_else(|| fail("the axis is zero"))?, angle.to_radians())
            }
            "LookAt" => {
                let numbers = arguments::<9>(statement)?;
                let [eye, target, up] = [0, 3, 6].map(|at| DVec3::from_slice(&numbers[at..]));
                let ahead = (target - eye).normalize_or_zero();
                let right = up.cross(ahead).try_normalize();
                let right = right.ok_or_else(|| fail("the eye must differ from its target, and the view from up"))?;
                current * DAffine3::from_cols(right, ahead.cross(right), ahead, eye).inverse()
            }
            "Transform" => matrix()?,
            "ConcatTransform" => current * matrix()?,
            "CoordSysTransform" => *look_up(&self.names.spaces, &statement.kind, "coordinate system", statement)?,
            "CoordinateSystem" => {
                self.names.spaces.insert(&statement.kind, current);
                current
            }
            _active_transform => {
                self.state.is_end_time = statement.kind == "EndTime";
                self.approximate("whatever moves is shown at the start of the shutter's time".into());
                current
            }
        };
        if !changed.as_affine3a().is_finite() {
            return Err(fail("the transform is too large"));
        }
        if !self.state.is_end_time {
            self.state.to_world = changed;
        }
        Ok(())
    }
}
