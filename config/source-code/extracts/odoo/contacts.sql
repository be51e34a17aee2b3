SELECT id, parent_id AS company_id, name, email, active, write_date
FROM res_partner
WHERE NOT is_company;
