-- Staging tables for the store bevault-staging. As is usual there, every column is text.

CREATE SCHEMA stg;

CREATE TABLE stg.res_partner (
    id varchar(255),
    parent_id varchar(255),
    name varchar(255),
    is_company varchar(255),
    vat varchar(255),
    email varchar(255),
    city varchar(255),
    credit_limit varchar(255),
    active varchar(255),
    write_date varchar(255)
);

CREATE TABLE stg.odoo_companies (
    id varchar(255),
    name varchar(255),
    vat varchar(255),
    city varchar(255),
    active varchar(255),
    write_date varchar(255)
);

CREATE TABLE stg.odoo_contacts (
    id varchar(255),
    company_id varchar(255),
    name varchar(255),
    email varchar(255),
    active varchar(255),
    write_date varchar(255)
);

CREATE TABLE stg.odoo_employees (
    id varchar(255),
    name varchar(255),
    department varchar(255),
    work_email varchar(255),
    hired_on varchar(255)
);

CREATE TABLE stg.odoo_invoices (
    id varchar(255),
    name varchar(255),
    partner_id varchar(255),
    invoice_date varchar(255),
    amount_total varchar(255),
    write_date varchar(255)
);

CREATE TABLE stg.odoo_invoice_lines (
    id varchar(255),
    invoice_id varchar(255),
    name varchar(255),
    quantity varchar(255),
    price_unit varchar(255),
    price_subtotal varchar(255)
);
