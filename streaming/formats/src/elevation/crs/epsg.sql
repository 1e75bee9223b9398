-- Writes epsg.tsv from PROJ's copy of the EPSG dataset:
--     sqlite3 -tabs /usr/share/proj/proj.db <epsg.sql >epsg.tsv
SELECT '# Made by epsg.sql from the EPSG Geodetic Parameter Dataset ' || value || ', which IOGP owns: https://epsg.org'
FROM metadata WHERE key = 'EPSG.VERSION';

CREATE TEMP VIEW unit AS SELECT code, type, conv_factor AS factor FROM unit_of_measure WHERE auth_name = 'EPSG';
CREATE TEMP VIEW first_axis AS
SELECT coordinate_system_code AS system, orientation, factor FROM axis JOIN unit ON unit.code = uom_code
WHERE coordinate_system_auth_name = 'EPSG' AND coordinate_system_order = 1;

-- A unit, and its metres or radians.
SELECT 'unit', code, factor FROM unit WHERE type IN ('length', 'angle') AND factor NOT NULL ORDER BY code;

-- An ellipsoid, and its two semi-axes in metres.
SELECT 'ellipsoid', e.code, round(semi_major_axis * factor, 4),
    round(coalesce(semi_minor_axis, semi_major_axis * (1 - 1 / inv_flattening)) * factor, 4)
FROM ellipsoid e JOIN unit ON unit.code = uom_code WHERE e.auth_name = 'EPSG' ORDER BY e.code;

-- A prime meridian, in degrees. Unit 9110 is degrees, minutes and seconds, written as D.MMSS.
SELECT 'meridian', code, round(CASE uom_code WHEN 9105 THEN longitude * 0.9 WHEN 9110 THEN
    trunc(longitude) + trunc(mod(longitude * 100, 100) + sign(longitude) * 1e-9) / 60
        + mod(longitude * 10000 + sign(longitude) * 1e-7, 100) / 3600 ELSE longitude END, 8)
FROM prime_meridian WHERE auth_name = 'EPSG' ORDER BY code;

-- A datum, its ellipsoid and prime meridian, and its names: EPSG's and Esri's.
SELECT 'datum', code, ellipsoid_code, prime_meridian_code, name, coalesce((
    SELECT group_concat(alt_name, char(9)) FROM alias_name a
    WHERE table_name = 'geodetic_datum' AND a.auth_name = 'EPSG' AND a.code = d.code AND source = 'ESRI'), '-')
FROM geodetic_datum d WHERE auth_name = 'EPSG' ORDER BY deprecated, code;

-- A geographic system, its datum, its number of axes, and the degrees in its unit.
SELECT 'geographic', code, datum_code, substr(type, 12, 1), round(coalesce(degrees(factor), 1), 9)
FROM geodetic_crs JOIN first_axis ON system = coordinate_system_code
WHERE auth_name = 'EPSG' AND type LIKE 'geographic%' ORDER BY code;

-- A datum's shift to WGS84: where it holds (west, south, east, north), and Helmert's parameters by the position vector
-- convention, in metres, arc seconds and parts in a million. The most accurate come first, and those for the sea last.
CREATE TEMP VIEW shift AS
SELECT g.datum_code AS datum, west_lon, south_lat, east_lon, north_lat, tx * t.factor AS x, ty * t.factor AS y,
    tz * t.factor AS z, rx, ry, rz, degrees(r.factor) * iif(method_code = 9607, -3600, 3600) AS seconds,
    scale_difference * s.factor * 1e6 AS ppm, e.name LIKE '%- offshore%' AS is_offshore, accuracy, h.code AS code
FROM helmert_transformation_table h
JOIN geodetic_crs g ON g.auth_name = source_crs_auth_name AND g.code = source_crs_code
JOIN usage u ON object_table_name = 'helmert_transformation' AND object_auth_name = 'EPSG' AND object_code = h.code
JOIN extent e ON e.auth_name = extent_auth_name AND e.code = extent_code
JOIN unit t ON t.code = translation_uom_code
LEFT JOIN unit r ON r.code = rotation_uom_code
LEFT JOIN unit s ON s.code = scale_difference_uom_code
WHERE h.auth_name = 'EPSG' AND NOT h.deprecated AND target_crs_code = 4326 AND method_code IN (9603, 9606, 9607)
    AND h.code NOT IN (
        SELECT superseded_code FROM supersession WHERE superseded_table_name = 'helmert_transformation'
            AND replacement_table_name = 'helmert_transformation' AND same_source_target_crs);
SELECT 'shift', datum, west_lon, south_lat, east_lon, north_lat, round(x, 3) || ',' || round(y, 3) || ',' || round(z, 3)
    || coalesce(',' || round(rx * seconds, 5) || ',' || round(ry * seconds, 5) || ',' || round(rz * seconds, 5) || ','
        || round(ppm, 5), '')
FROM shift ORDER BY datum, is_offshore, coalesce(accuracy, 999), (east_lon - west_lon) * (north_lat - south_lat) DESC, code;

-- The first and last of a run of projected systems, and the geographic system that they are projections of.
SELECT 'projected', min(code), max(code), base FROM (
    SELECT code, geodetic_crs_code AS base,
        row_number() OVER (ORDER BY code) - row_number() OVER (PARTITION BY geodetic_crs_code ORDER BY code) AS run
    FROM projected_crs WHERE auth_name = 'EPSG' AND code < 32767)
GROUP BY base, run ORDER BY 2;

-- A zone of the State Plane or Gauss-Krüger systems, and a projected system that uses it.
SELECT 'zone', conversion_code, min(code) FROM projected_crs
WHERE auth_name = 'EPSG' AND NOT deprecated AND (conversion_code BETWEEN 10101 AND 15299 OR conversion_code BETWEEN 16201 AND 16260)
GROUP BY conversion_code ORDER BY 2;

-- A vertical system that does not count metres upwards, and the metres in its unit: negative for depths.
SELECT 'vertical', code, iif(orientation = 'down', -factor, factor) AS metres
FROM vertical_crs JOIN first_axis ON system = coordinate_system_code WHERE auth_name = 'EPSG' AND metres != 1 ORDER BY code;
