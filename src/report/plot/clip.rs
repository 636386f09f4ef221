//! Cutting lines and polygons to a chart's frame, and into dashes.

use glam::Vec2;

use super::Rect;
use super::rect::Point;

/// How far inside each of the four sides a point is.
fn depths(rect: Rect, [x, y]: Point) -> [f32; 4] {
    [x - rect.x, rect.right() - x, y - rect.y, rect.bottom() - y]
}

fn between(a: Point, b: Point, t: f32) -> Point {
    Vec2::from(a).lerp(b.into(), t).into()
}

/// The pieces of a line that lie in `rect` (Liang and Barsky 1984). It breaks at each `None`.
pub(super) fn line(rect: Rect, points: &[Option<Point>]) -> Vec<Vec<Point>> {
    let mut pieces: Vec<Vec<Point>> = Vec::new();
    for run in points.split(Option::is_none) {
        let run = thinned(&run.iter().flatten().copied().collect::<Vec<_>>());
        let mut joined = false;
        for (end, &b) in run.iter().enumerate() {
            let a = run[end.saturating_sub(1)];
            let (mut enter, mut leave) = (0.0_f32, 1.0_f32);
            for (from, to) in depths(rect, a).into_iter().zip(depths(rect, b)) {
                match (from < 0.0, to < 0.0) {
                    (true, true) => leave = -1.0,
                    (true, false) => enter = enter.max(from / (from - to)),
                    (false, true) => leave = leave.min(from / (from - to)),
                    (false, false) => {}
                }
            }
            match pieces.last_mut() {
                _ if enter > leave => {}
                Some(piece) if joined => piece.push(between(a, b, leave)),
                _ => pieces.push(vec![between(a, b, enter), between(a, b, leave)]),
            }
            joined = leave == 1.0;
        }
    }
    pieces
}

/// Keeps the ends and extremes of each run of points within half a pixel's width, which looks the same.
fn thinned(points: &[Point]) -> Vec<Point> {
    let mut kept = Vec::new();
    for run in points.chunk_by(|a, b| (2.0 * a[0]) as i32 == (2.0 * b[0]) as i32) {
        if let [first, _, _, _, .., last] = *run {
            let by_height = |a: &&Point, b: &&Point| a[1].total_cmp(&b[1]);
            kept.push(first);
            kept.extend(run.iter().min_by(by_height).into_iter().chain(run.iter().max_by(by_height)));
            kept.push(last);
        } else {
            kept.extend(run);
        }
    }
    kept
}

/// The part of a polygon that lies in `rect` (Sutherland and Hodgman 1974).
pub(super) fn polygon(rect: Rect, points: &[Point]) -> Vec<Point> {
    (0..4).fold(thinned(points), |points, side| {
        let mut inside = Vec::new();
        for (&a, &b) in points.iter().zip(points.iter().cycle().skip(1)) {
            let (from, to) = (depths(rect, a)[side], depths(rect, b)[side]);
            inside.extend((from >= 0.0).then_some(a));
            inside.extend(((from < 0.0) != (to < 0.0)).then(|| between(a, b, from / (from - to))));
        }
        inside
    })
}

/// Dashes along `lines`, each as long as the gap after it.
pub(super) fn dashes(lines: &[Vec<Point>], length: f32) -> Vec<Vec<Point>> {
    let mut dashes = Vec::new();
    for line in lines {
        let (mut left, mut down) = (length, true);
        for pair in line.windows(2) {
            let (mut at, end) = (Vec2::from(pair[0]), Vec2::from(pair[1]));
            loop {
                let distance = at.distance(end);
                let next = at.move_towards(end, left);
                dashes.extend(down.then(|| vec![at.into(), next.into()]));
                if distance <= left {
                    left -= distance;
                    break;
                }
                (at, left, down) = (next, length, !down);
            }
        }
    }
    dashes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_leaves_and_returns_is_two_pieces() {
        let points = [[0.0, 5.0], [4.0, 15.0], [8.0, 5.0]].map(Some);
        let pieces = line(Rect::new(0.0, 0.0, 10.0, 10.0), &points);
        assert_eq!(pieces.len(), 2);
        assert_eq!((pieces[0].last(), &pieces[1][..]), (Some(&[2.0, 10.0]), &[[6.0, 10.0], [8.0, 5.0]][..]));
    }
}
