SELECT id, name, partner_id, invoice_date, amount_total, write_date
FROM account_move
WHERE state = 'posted'; -- Drafts may still change.
