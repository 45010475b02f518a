-- Whether the types' stamps, as describe.sql has them, still sum to $3.
SELECT coalesce(sum(xmin::text::int8), 0) = $3::int8 FROM (
    SELECT xmin FROM pg_enum WHERE enumtypid = ANY ($1::oid[])
    UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY ($2::oid[]) AND attnum > 0
) AS parts
