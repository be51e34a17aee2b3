-- A small, generated imitation of an Odoo database, for the store system-odoo.

CREATE TABLE res_partner (
    id integer PRIMARY KEY,
    parent_id integer,
    name varchar NOT NULL,
    is_company boolean NOT NULL,
    vat varchar,
    email varchar,
    city varchar,
    credit_limit double precision,
    active boolean NOT NULL,
    write_date timestamp NOT NULL
);

INSERT INTO res_partner
SELECT n, NULL, 'Company ' || n, true, 'XX' || lpad(n::text, 10, '0'), NULL,
    (ARRAY['Bruxelles', 'Liège', 'Gent', 'Köln', '''s-Hertogenbosch'])[n % 5 + 1],
    n * 12.5, n % 40 <> 0, timestamp '2025-01-01 08:00' + n * interval '7 hours 1.25 seconds'
FROM generate_series(1, 500) AS n;

INSERT INTO res_partner
SELECT n, n % 500 + 1, 'Contact ' || n, false, NULL,
    CASE n % 10 WHEN 0 THEN NULL WHEN 1 THEN '' ELSE 'contact' || n || '@example.com' END,
    NULL, NULL, n % 25 <> 0, timestamp '2025-01-01 08:00' + n * interval '47 minutes'
FROM generate_series(501, 5000) AS n;

CREATE TABLE hr_department (
    id integer PRIMARY KEY,
    name varchar NOT NULL
);

INSERT INTO hr_department VALUES (1, 'Sales'), (2, 'Finance'), (3, 'Logistics'), (4, 'Research');

CREATE TABLE hr_employee (
    id integer PRIMARY KEY,
    name varchar NOT NULL,
    department_id integer,
    work_email varchar,
    hired_on date NOT NULL
);

INSERT INTO hr_employee
SELECT n, 'Employee ' || n, nullif(n % 5, 0), 'employee' || n || '@example.com', date '2015-01-05' + n * 17
FROM generate_series(1, 200) AS n;

CREATE TABLE account_move_line (
    id integer PRIMARY KEY,
    move_id integer NOT NULL,
    name varchar NOT NULL,
    quantity numeric(10, 2) NOT NULL,
    price_unit numeric(12, 2) NOT NULL,
    price_subtotal numeric(14, 2) GENERATED ALWAYS AS (quantity * price_unit) STORED
);

INSERT INTO account_move_line
SELECT n, (n + 4) / 5, 'Product ' || n * 7 % 300 + 1, n % 12 + 1, (n * 37 % 20000 + 100) / 100.0
FROM generate_series(1, 100000) AS n;

CREATE TABLE account_move (
    id integer PRIMARY KEY,
    name varchar NOT NULL,
    partner_id integer NOT NULL,
    state varchar NOT NULL,
    invoice_date date NOT NULL,
    amount_total numeric(14, 2) NOT NULL,
    write_date timestamp NOT NULL
);

INSERT INTO account_move
SELECT move_id, 'INV/2025/' || lpad(move_id::text, 5, '0'), move_id % 500 + 1,
    CASE WHEN move_id % 50 = 0 THEN 'draft' ELSE 'posted' END, date '2025-01-01' + move_id / 55,
    sum(price_subtotal), timestamp '2025-01-01 18:00' + move_id * interval '26 minutes'
FROM account_move_line
GROUP BY move_id;

ANALYZE;
