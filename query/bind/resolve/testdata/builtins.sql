-- Prints builtins.tsv of internal/types, then of this package. See TestBuiltinsMatchPostgres.
with type as (
    select t.* from pg_type t left join pg_type e on e.oid = t.typelem
    where t.oid < 10000 and t.typtype <> 'c' and e.typtype is distinct from 'c'
), line (section, fields) as (
    select 1, array['type', typname, oid::text, format_type(oid, null), typtype::text, typcategory::text,
        typispreferred::text, typlen::text, (case when typcategory in ('A', 'P') then typelem else 0 end)::text, typarray::text]
    from type
    union all
    select 2, array['cast', s.typname::text, t.typname, castcontext::text, castmethod::text]
    from pg_cast join type s on s.oid = castsource join type t on t.oid = casttarget
    union all
    select 3, array['operator', oprname::text, r.typname, concat_ws(' ', a.typname, b.typname)]
    from pg_operator left join type a on a.oid = oprleft join type b on b.oid = oprright join type r on r.oid = oprresult
    union all
    select 4, array['function', concat(nullif(pronamespace::regnamespace::text, 'pg_catalog') || '.', proname), r.typname, coalesce(a.types, ''),
        concat(coalesce(nullif(aggkind::text, 'n'), prokind::text), case when proretset then 's' end, case when provariadic <> 0 then 'v' end),
        coalesce(array_to_string(proargnames[:pronargs], ' '), ''), coalesce(a.defaults, '')]
    from pg_proc p join type r on r.oid = prorettype left join pg_aggregate on aggfnoid = p.oid,
    lateral (
        select string_agg(t.typname, ' ' order by n) as types, count(t.oid) as known,
            string_agg(regexp_replace(pg_get_function_arg_default(p.oid, n::int), '::.*|''', '', 'g'), ' ' order by n) as defaults
        from unnest(proargtypes::oid[]) with ordinality as arg (type, n) left join type t on t.oid = arg.type and t.typname <> 'internal'
    ) a
    where (pronamespace = 'pg_catalog'::regnamespace or proname = '_pg_expandarray') and a.known = pronargs
)
select rtrim(array_to_string(fields, E'\t'), E'\t') collate "C" as text from line order by section, text
