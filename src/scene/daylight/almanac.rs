//! Where the sun stands, by the low-precision formulas of the Astronomical Almanac, which are good to 0.01°.

use glam::DVec3;

use crate::scene::error::Result;
use crate::scene::table::{ANY, Table};

const KEYS: [&str; 9] = ["latitude", "longitude", "timezone", "year", "month", "day", "hour", "minute", "second"];

/// The direction to the sun as east, north and up. The defaults are Mitsuba's: Tokyo, on a July afternoon. The keys
/// must not stand beside `direction`.
pub(crate) fn sun_at_time_and_place(table: &Table, direction: &'static str) -> Result<DVec3> {
    KEYS.into_iter().try_for_each(|key| table.exclusive(direction, key))?;
    let number = |key, default, range| table.or(key, default, |entry| entry.number(range));
    let whole = |key, default, range| table.or(key, default, |entry| entry.whole(range));
    let day = days_since_2000(whole("year", 2010, 1..=9999)?, whole("month", 7, 1..=12)?, whole("day", 10, 1..=31)?);
    let hours = number("hour", 15.0, ANY)? + number("minute", 0.0, ANY)? / 60.0 + number("second", 0.0, ANY)? / 3600.0;
    let since_noon = day as f64 + (hours - number("timezone", 9.0, -24.0..=24.0)? - 12.0) / 24.0;
    Ok(sun(since_noon, number("latitude", 35.6894, -90.0..=90.0)?, number("longitude", 139.6917, -360.0..=360.0)?))
}

fn days_since_2000(year: i64, month: i64, day: i64) -> i64 {
    // Years that start in March have their leap day last.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 730_426
}

/// `days` count from noon on 1 January 2000 in Greenwich.
fn sun(days: f64, latitude: f64, longitude: f64) -> DVec3 {
    let anomaly = (357.528 + 0.985_600_3 * days).to_radians();
    let ecliptic = (280.460 + 0.985_647_4 * days + 1.915 * anomaly.sin() + 0.020 * (2.0 * anomaly).sin()).to_radians();
    let obliquity = (23.439 - 4e-7 * days).to_radians();
    let sidereal = (280.460_618_37 + 360.985_647_366_29 * days + longitude).to_radians();
    // From the equinox's axes to those of the local meridian: through it, east of it, and to the pole.
    let sun = DVec3::new(ecliptic.cos(), ecliptic.sin(), 0.0).rotate_x(obliquity).rotate_z(-sidereal);
    let (sin, cos) = latitude.to_radians().sin_cos();
    DVec3::new(sun.y, sun.z * cos - sun.x * sin, sun.x * cos + sun.z * sin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sun_stands_where_the_nrel_algorithms_example_has_it() {
        // Reda and Andreas 2004: Golden, Colorado, on 17 October 2003 at 19:30:30 UT; without refraction.
        let days = days_since_2000(2003, 10, 17) as f64 + (7.0 + 30.5 / 60.0) / 24.0;
        let sun = sun(days, 39.742_476, -105.1786);
        assert!((sun.z.acos().to_degrees() - 50.128).abs() < 0.02, "{sun}");
        assert!((sun.x.atan2(sun.y).to_degrees() + 360.0 - 194.340).abs() < 0.02, "{sun}");
    }
}
