"""Every operator and function, on awkward values, against PostgreSQL.

An expression names pools of values. It runs on their combinations: at once on all those that
PostgreSQL accepts, and then on a few that it refuses, each of which must fail here too.
"""

import decimal
import itertools
import random
import re
from collections.abc import Iterator

import pytest

from harness import Tenon, instruction_sets, parse_csv, run_queries

pytest.importorskip("psycopg")

from differential.postgres import Postgres, find_programs, running_postgres  # noqa: E402

MOST_ROWS = 150
MOST_REFUSALS = 2
TOLERANCE = decimal.Decimal("1e-14")

POOLS = {
    "bool": ("boolean", "true|false"),
    "small": ("smallint", "0|1|-1|7|181|32767|-32768"),
    "int": ("integer", "0|1|-1|2|-7|100|46341|2147483647|-2147483648"),
    "big": (
        "bigint",
        "0|-1|3|-10|4294967296|9007199254740992|9223372036854775807|-9223372036854775808",
    ),
    "n": ("integer", "0|1|2|3|5|13|-1|-3"),
    "cents": ("numeric(10,2)", "0|0.01|-0.5|1|2.5|-3.45|12.35|1234.5|99999999.99"),
    "wide": (
        "numeric(38,4)",
        "0|1|-0.5|7.1234|123456789012345.6789|-922337203685477.5808|12345678901234567890.1",
    ),
    "huge": ("numeric(38,0)", "0|-3|9223372036854775808|" + "9" * 38 + "|-" + "9" * 38),
    "dbl": (
        "double precision",
        "0|-0|1|-1|0.5|2.5|-3.75|0.1|1e15|1e308|1e-300|NaN|Infinity|-Infinity",
    ),
    "plain": ("double precision", "0|1|-1|0.5|2.5|-3.75|0.1|0.285|1000|123456.789"),
    "flt": ("real", "0|1|0.1|-2.5|3e38|1e-30|NaN"),
    "txt": (
        "text",
        "|a|abc|  ab |a,b,,c|héllo wörld €😀|abcabcabcabc|abcabcabcabcd|100%_x\\|"
        + "xy" * 70
        + "ab",
    ),
    "part": ("text", "|a|ab|c|,|ö|xy |cabc"),
    "word": ("text", "|Hello wORLD|o'neil-smith x1y|AZaz@[`{|The Quick Brown Fox"),
    "pat": (
        "text",
        "|%|a%|%c|%b%|a_c|_%_|%a%b%|%ab%cd|abc%abc|h_llo%|%€_|%\\%\\_%|abc|%xyab|%bc%bc%bc%bc%",
    ),
    "re": ("text", "a|^a.c$|(a)(b)?|b*|[a-c]+|\\s+|(x)?,|\\mab|(|c$|\\d{3}|^"),
    "bin": ("bytea", "|a|ab|abc|\\x00ff5c80|" + "z" * 120),
    "day": ("date", "1969-12-31|1970-01-01|2000-02-29|2000-03-01|2024-12-31|2100-03-01"),
    "at": (
        "timestamp",
        "1969-12-31 23:59:59.999999|1970-01-01|2000-02-29 12:00|2024-12-30 13:05:09.25",
    ),
    "dat": (
        "date",
        "1970-01-01|1969-12-31|2000-02-29|2001-01-01|2021-01-03|2024-01-31|"
        "2024-12-30|0001-01-01|0044-03-15 BC|9999-12-31",
    ),
    "ts": (
        "timestamp",
        "1970-01-01|1969-12-31 23:59:59.999999|2000-02-29 12:00|2024-01-31 "
        "13:05:09.25|2023-03-31 00:30|0044-03-15 10:00 BC",
    ),
    "tim": ("time", "00:00|12:00|13:05:09.25|23:59:59.999999"),
    "span": (
        "interval",
        "0|1 day|24 hours|1 mon|-1 year -2 mons|1 mon -1 day|45 days 25:30:01.5|"
        "-00:00:01|250 years",
    ),
}
NAME = re.compile(r"\$(" + "|".join(POOLS) + r")2?\b")

EXACT = ["$small", "$int", "$big", "$cents", "$wide"]
UNITS = [
    "microseconds",
    "milliseconds",
    "second",
    "minute",
    "hour",
    "day",
    "month",
    "quarter",
    "year",
    "decade",
    "century",
    "millennium",
]
DATE_FIELDS = [*UNITS[5:], "week", "dow", "isodow", "doy", "isoyear", "epoch"]
NUMBER_TEMPLATES = (
    "999|9,999.99|0000|FM9,999.99|FM990.09|S999.9|999.9S|999MI|MI999|SG999|999PR|$9G999D00|FM999"
)
DATE_TEMPLATES = [
    "YYYY-MM-DD HH24:MI:SS.US",
    "Day, DD Month YY",
    "FMDay FMDDth FMMONTH, dy mon",
    "HH12:MI AM pm MS",
    'IYYY-"W"IW-ID Q WW W DDD D J CC BC',
    "SSSS FF2 Y,TZ",
]


def pairs(form: str, names: list[str]) -> list[str]:
    return [form.format(a, b + "2") for a, b in itertools.combinations_with_replacement(names, 2)]


def each(form: str, words: str | list[str]) -> list[str]:
    return [
        form.replace("@", word) for word in (words.split("|") if isinstance(words, str) else words)
    ]


FAMILIES = {
    "arithmetic": [
        *pairs("{} + {}", EXACT),
        *pairs("{} - {}", EXACT[:4]),
        *pairs("{} * {}", EXACT[:4]),
        *pairs("{} / {}", EXACT[:3]),
        *pairs("{} % {}", EXACT),
        "$cents / $cents2",
        "$cents / $small",
        "$wide * $cents",
        "$n / $cents",
        *each("$dbl @ $dbl2", "+|-|*|/"),
        *each("$flt @ $flt2", "+|*|/"),
        "$flt * $int",
        "$cents + $dbl",
        *each("-@", EXACT),
        *each("1 - @", EXACT),
        *each("@ * -3", EXACT),
        *each("@ % 7", EXACT),
        "$int / -1",
        "$big / 10",
        "$n / 2",
        "$n % $n2",
        "$cents * (1 - $cents2) * (1 + $n)",
    ],
    "comparison": [
        *pairs("{} < {}", [*EXACT, "$huge"]),
        *pairs("{} = {}", [*EXACT, "$huge"]),
        *each("$dbl @ $dbl2", "=|<>|<|<=|>|>=|IS DISTINCT FROM"),
        "$int < $dbl",
        "$cents = $dbl",
        "$flt = $dbl",
        *each("$txt @ $txt2", "=|<|>=|IS NOT DISTINCT FROM"),
        *each("$txt @ 'abc'", "=|<>|>|IS DISTINCT FROM"),
        *each("$n @ 2.5", "=|<|<=|>|>="),
        *each("-2.5 @ $n", "<>|<|>="),
        "$small < 100000",
        "$cents > 2.499",
        "$big >= 2.5::float8",
        "$dat < $ts",
        "$dat = $ts",
        "$dat <= timestamp '2001-01-01 10:00'",
        "$span < $span2",
        "$span = $span2",
        "$bool > $bool2",
        "$bin < $bin2",
        "$tim <= $tim2",
        "$n IN (1, 2, NULL)",
        "$n NOT IN (1, 2.5, $n2)",
        f"$big IN {tuple(range(-20, 20))}",
        f"$int IN {tuple(range(0, 200, 2))}",
        "$txt IN ('a', 'abcabcabcabcd')",
        "$dbl IN (0, 'NaN', 3, 4, 5, 6)",
        "$txt NOT IN ('a', 'b', 'c', '', 'abcabcabcabcd')",
        "$n BETWEEN 1 AND $n2",
    ],
    "logic": [
        "$bool AND $bool2",
        "$bool OR $bool2",
        "NOT ($bool AND ($bool2 OR $n > 1))",
        "CASE WHEN $n <> 0 THEN 100 / $n WHEN $bool THEN -1 END",
        "$n <> 0 AND 10 / $n > 2",
        "$n = 0 OR 10 / $n > 2",
        "CASE $n WHEN 1 THEN $txt WHEN 2 THEN 'a constant too long for a view' ELSE $txt || $n END",
        "CASE WHEN $bool OR $bool2 THEN $cents * $cents ELSE 0 END",
        "coalesce($n, 1 / $n2, 9)",
        "coalesce($txt, $part)",
        "nullif($n, $n2)",
        "nullif($n + 1, 2)",
        "greatest($n, $cents, 1)",
        "least($txt, $part)",
    ],
    "casts": [
        *each("$dbl::@", "smallint|integer|bigint|real|text"),
        *each("$plain::@", "numeric(10,2)|numeric(4,0)|numeric(30,20)"),
        *each("$wide::@", "integer|bigint|numeric(10,2)|numeric(38,10)|float8|real|text"),
        "$huge::float8",
        *each("$cents::@", "smallint|numeric(3,1)|float8"),
        *each("$big::@", "integer|numeric(18,0)|float8"),
        "$int::boolean",
        "$bool::integer",
        "$ts::date",
        "$ts::time",
        "$dat::timestamp",
        "$span::time",
        "$tim::interval",
        "$flt::float8",
        "$bin::text",
        "$txt::integer",
    ],
    "numbers": [
        *each("@($cents)", "abs|sign|round|trunc|floor|ceil"),
        *each("@($wide, $n)", "round|trunc"),
        "abs($int)",
        *each("round($cents, @)", "1|4|-1"),
        "div($wide, $cents)",
        "mod($cents, 0.3)",
        *each(
            "@($dbl)",
            "abs|sign|round|trunc|floor|ceil|sqrt|cbrt|ln|log|sin|cos|tan|cot|asin|acos|"
            "atan|tanh|degrees|radians",
        ),
        "exp($n::float8)",
        "power($plain, $n)",
        "$n ^ 0.5::float8",
        "atan2($dbl, $dbl2)",
        "gcd($int, $int2)",
        "lcm($big, $n)",
        "width_bucket($plain, -1, 3, $n)",
        "width_bucket($plain, 3, -1, 4)",
        *each("$int @ $big", ["&", "|", "#"]),
        "~$int",
        "$int << $n",
        "$big >> $n",
        "$small << $n",
        *each("to_char($cents, '@')", NUMBER_TEMPLATES),
        "to_char($int, '9999')",
        "to_char($plain, 'FM999990.000')",
        "to_number(to_char($cents, '999,999,999.99S'), '999,999,999.99S')",
    ],
    "text": [
        *each("@($txt)", "length|octet_length|bit_length|reverse|ascii|md5|btrim|ltrim|rtrim"),
        *each("@($word)", "lower|upper|initcap|quote_ident|quote_literal|quote_nullable"),
        *each("@($txt, $n)", "substr|left|right|repeat|lpad"),
        "substr($txt, $n, $n2)",
        *each("@($txt, $part)", "btrim|ltrim|rtrim|strpos|starts_with|concat"),
        *each("@($txt, $n, $part)", "lpad|rpad"),
        *each("@($txt, $part, $part2)", "replace|translate|concat_ws"),
        "split_part($txt, $part, $n)",
        "overlay($txt placing $part from $n)",
        "overlay($txt placing 'é' from $n for $n2)",
        "$txt || $part",
        "$n || $part",
        "format('%s|%5s|%-5s|%1$L %%', $word, $part, $n)",
        "chr($n * 100)",
        "to_hex($int)",
        "to_hex($big)",
        *each("encode($bin, '@')", "hex|base64|escape"),
        *each("decode(encode($bin, '@'), '@')", "hex|base64|escape"),
        "md5($bin)",
        "substr($bin, $n, $n2)",
        "$bin || $bin2",
        "length(normalize($txt, NFD))",
    ],
    "patterns": [
        "$txt LIKE $pat",
        *each("$txt LIKE '@'", POOLS["pat"][1]),
        "$word ILIKE '%Q_iCK%'",
        "$txt LIKE '%!%!_x\\' ESCAPE '!'",
        *each("$txt SIMILAR TO '@'", ["(abc)+d?", "%(b|ö)%", "_", "a.c", "[a-c,]*"]),
        "$txt ~ $re",
        "$word ~* 'hello|fox$'",
        "substring($txt from $re)",
        "regexp_count($txt, $re)",
        "regexp_count($txt, 'b', $n)",
        "regexp_substr($txt, $re, 2, 2)",
        "regexp_instr($txt, $re, 1, 2, 1)",
        "regexp_replace($txt, $re, '<\\1\\&>')",
        "regexp_replace($txt, $re, '-', 'g')",
        "regexp_replace($txt, $re, '', 2, 2)",
    ],
    "dates": [
        *each("extract(@ FROM $day)", "year|month|day"),
        *each("extract(@ FROM $at)", "year|month|day"),
        "$at::date",
        *each("date_trunc('@', $at)", "second|day|week|month"),
        "$at - interval '1 day 2 hours'",
        "$dat + $n",
        "$dat - $dat2",
        "$dat - $n::smallint",
        "$dat + $span",
        "$dat + $tim",
        "$ts - $span",
        "$span + $ts",
        "$ts - $ts2",
        "$tim + $span",
        "$tim - $tim2",
        "$span - $span2",
        "-$span",
        "$span * $plain",
        "$span / $n",
        "age($ts, $ts2)",
        *each("justify_@($span)", "days|hours|interval"),
        *each("extract(@ FROM $dat)", DATE_FIELDS),
        *each("extract(@ FROM $ts)", [*UNITS[:9], "epoch"]),
        *each("extract(@ FROM $span)", [*UNITS, "epoch"]),
        "extract(second FROM $tim)",
        *each("date_trunc('@', $ts)", [*UNITS, "week"]),
        *each("date_trunc('@', $span)", "minute|day|quarter|year"),
        "date_bin($span, $ts, timestamp '1001-01-01 00:07')",
        "make_date($n * 400, $n2, 29)",
        "make_time($n, $n2, $plain)",
        "make_timestamp(2024, $n, 31, $n2, 0, 1.5)",
        "make_interval($n, 1, $n2, 1, $n, 1, $plain)",
        "to_timestamp($plain)",
        *each("$ts AT TIME ZONE @", "'UTC'|'UTC+5'|interval '+05:30'"),
        "$ts::timestamptz AT TIME ZONE '-03:30'",
        *each("to_char($ts, '@')", DATE_TEMPLATES),
        "to_char($span, 'MM HH24:MI:SS')",
        *each(
            "to_date(to_char($dat, '@'), '@')",
            "YYYY-MM-DD BC|YYYYMMDD|DD Mon YY|FMMonth DDth, YYYY|YYYY DDD|J",
        ),
        *each(
            "to_timestamp(to_char($ts, '@'), '@')",
            "YYYY-MM-DD HH24:MI:SS.US|DD/MM/YYYY HH12:MI AM|YYYYMMDDHH24MISS",
        ),
        "to_date($txt, 'YYYY')",
        "to_date('2023-' || $n + 4 || '-31', 'YYYY MM DD')",
        "to_timestamp('2024-01-31 10:00 -05:30', 'YYYY-MM-DD HH24:MI TZH:TZM') + $span",
    ],
}


@pytest.fixture(scope="module")
def postgres() -> Iterator[Postgres]:
    if find_programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    with running_postgres() as server:
        server.connection.execute("SET timezone = 'UTC'")
        yield server


def literals(name: str) -> list[str]:
    values = POOLS[name.removesuffix("2")][1].split("|")
    return ["NULL", *("'" + value.replace("'", "''") + "'" for value in values)]


def ask_each_row(postgres: Postgres, columns: str, sql: str, rows: list[str]) -> list[str | None]:
    """The text of each answer after an equals sign, "" for NULL, or None for an error."""
    answer = postgres.ask(
        f"""CREATE FUNCTION pg_temp.attempt({columns}) RETURNS text LANGUAGE plpgsql AS $body$ BEGIN
            RETURN coalesce('=' || ({sql})::text, '');
            EXCEPTION WHEN data_exception OR program_limit_exceeded OR feature_not_supported
            THEN RETURN NULL; END $body$;
        SELECT unnest(ARRAY[{", ".join(f"pg_temp.attempt({row})" for row in rows)}])"""
    )
    assert not isinstance(answer, str), f"{sql}: {answer}"
    postgres.connection.execute("DROP FUNCTION pg_temp.attempt")
    return [row[0] for row in answer.rows]


def agree(sql: str, want: str, got: str) -> bool:
    """Numerics have one scale for all rows here, and quotients other digits."""
    try:
        a, b = decimal.Decimal(want[1:]), decimal.Decimal(got[1:])
        is_inexact = "/" in sql or "to_char" not in sql and "dbl" in sql
        return want == got or abs(a - b) <= (abs(a) * TOLERANCE + TOLERANCE**2 * 10**9) * is_inexact
    except decimal.InvalidOperation:
        return want == got


@pytest.mark.parametrize("family", FAMILIES)
def test_answers_agree_with_postgres(family: str, tenon: Tenon, postgres: Postgres) -> None:
    chance = random.Random(family)
    checks: list[tuple[str, str, list[str], list[str | None]]] = []
    for expression in FAMILIES[family]:
        names = sorted({match[0][1:] for match in NAME.finditer(expression)})
        sql = NAME.sub(lambda match: "v_" + match[0][1:], expression)
        columns = ", ".join(f"v_{name} {POOLS[name.removesuffix('2')][0]}" for name in names)
        rows = [", ".join(row) for row in itertools.product(*map(literals, names))]
        rows = chance.sample(rows, min(len(rows), MOST_ROWS))
        answers = ask_each_row(postgres, columns, sql, rows)
        refused = [i for i, answer in enumerate(answers) if answer is None][:MOST_REFUSALS]
        accepted = [i for i, answer in enumerate(answers) if answer is not None]
        for chosen in [accepted, *([i] for i in refused)]:
            values = ", ".join(f"({i}, {rows[i]})" for i in chosen)
            query = f"""CREATE TABLE t (id integer, {columns}); INSERT INTO t VALUES {values};
                SELECT '=' || ({sql})::text FROM t ORDER BY id; DROP TABLE t"""
            checks.append((sql, query, [rows[i] for i in chosen], [answers[i] for i in chosen]))

    options = ["--set", f"isa={chance.choice(instruction_sets())}"]
    outcomes = run_queries(tenon, [], [query for _, query, _, _ in checks], options)
    faults = []
    for (sql, _, rows, answers), outcome in zip(checks, outcomes, strict=True):
        if outcome.crashed or (outcome.error is None) == (answers[0] is None):
            faults.append(f"{sql} on {rows[0]}, ...: {outcome.error or 'should fail'}")
        elif outcome.error is None:
            results = zip(rows, answers, parse_csv(outcome.output)[1:], strict=True)
            wrong = [
                (row, want, got) for row, want, (got,) in results if not agree(sql, want or "", got)
            ]
            faults += [f"{sql} on {row}: {got} should be {want}" for row, want, got in wrong[:3]]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
