use super::*;

fn wkt(text: &str, distance: f64) -> Fences {
    read("wkt", text, &Options { distance: Some(distance), ..Options::default() }).unwrap()
}

fn crossed(fences: &Fences, from: Position, to: Position) -> Vec<usize> {
    let mut found = vec![usize::MAX];
    fences.crossed(from, to, &mut found);
    found
}

#[test]
fn fences_are_crossed_in_order() {
    let fences = wkt(
        "POLYGON((0 0, 10 0, 10 10, 0 10)) POLYGON((10 0, 20 0, 20 10, 10 10)) POINT(25 5) LINESTRING(30 0, 30 10)
        POLYGON((179 0, 180 0, 180 1, 179 1)) POINT(-179.5 0.5)",
        1000.0,
    );
    for (from, to, expected) in [
        ((-1., 5.), (31., 5.), &[0, 1, 2, 3][..]),
        ((31., 5.), (-1., 5.), &[3, 2, 1, 0]),
        ((15., 5.), (5., 5.), &[1, 0]),
        ((5., 5.), (5., 5.), &[0]),
        ((25., 10.), (-5., 10.), &[1, 0]),
        ((-1., 9.), (1., 11.), &[0]),
        ((21., 5.009), (29., 5.009), &[2]),
        ((21., 5.0091), (29., 5.0091), &[]),
        ((178., 0.5), (-178., 0.5), &[4, 5]),
        ((-178., 0.5), (178., 0.5), &[5, 4]),
        ((178., 5.), (-178., 5.), &[]),
    ] {
        assert_eq!(crossed(&fences, at(from.0, from.1), at(to.0, to.1)), expected, "{from:?} to {to:?}");
    }
}

/// `nearest` is compared with pyproj in `tests/reference`, and here the other queries are held to it.
#[test]
fn margins_and_crossings_agree_with_distances() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (x, y) in [(-123.0, 49.0), (179.99, -70.0), (0.0, 0.0), (20.0, 88.0)] {
        let mut nearby = |reach: f64| (x + reach * (2.0 * rng.f64() - 1.0), y + reach * (2.0 * rng.f64() - 1.0));
        let mut corners =
            |count| (0..count).map(|_| nearby(0.01)).map(|(x, y)| format!("{x} {y}")).collect::<Vec<_>>().join(",");
        let shapes = [
            format!("POLYGON(({}))", corners(5)),
            format!("POLYGON(({}))", corners(40)),
            format!("LINESTRING({})", corners(30)),
            format!("MULTIPOINT({})", corners(20)),
            format!("POINT({})", corners(1)),
        ];
        for shape in shapes {
            let fences = wkt(&shape, 60.0);
            for _ in 0..60 {
                let [from, to] = [nearby(0.02), nearby(0.02)].map(|(x, y)| at(measure::short_way(x), y));
                let (_, metres) = fences.nearest(from).unwrap();
                assert!(fences.is_within(0, from, metres + 0.002), "{shape} {from:?}");
                assert!(metres < 0.002 || !fences.is_within(0, from, metres - 0.002), "{shape} {from:?}");

                let east = measure::short_way(to.longitude() - from.longitude());
                let on_the_way = (0..=200).map(|step| f64::from(step) / 200.0).map(|part| {
                    let latitude = from.latitude() + part * (to.latitude() - from.latitude());
                    at(measure::short_way(from.longitude() + part * east), latitude)
                });
                let comes_within = |metres| on_the_way.clone().any(|place| fences.is_within(0, place, metres));
                let agrees = match crossed(&fences, from, to)[..] {
                    [] => !comes_within(0.0),
                    _ => comes_within(from.metres_to(to) / 200.0),
                };
                assert!(agrees, "{shape} {from:?} {to:?}");
            }
        }
    }
}

#[test]
fn rough_distances_are_close() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let (from, reach) = (at(360.0 * rng.f64() - 180.0, 180.0 * rng.f64() - 90.0), 6.0 * rng.f64().powi(4));
        let to = at(
            measure::short_way(from.longitude() + reach * rng.f64()),
            (from.latitude() + reach * rng.f64()).min(90.0),
        );
        assert!(
            (from.roughly_metres_to(to) - from.metres_to(to)).abs() <= 1e-4 * from.metres_to(to) + 1e-6,
            "{from:?} {to:?}"
        );
    }
}

#[test]
fn headings_run_clockwise_from_north() {
    for (to, expected) in [(at(179., 1.), 0.), (at(-179., 0.), 90.), (at(179., -1.), 180.), (at(178., 0.), 270.)] {
        assert_eq!(at(179., 0.).heading_to(to), expected);
    }
}
