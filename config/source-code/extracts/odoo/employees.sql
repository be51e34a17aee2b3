SELECT employee.id, employee.name, department.name AS department, employee.work_email, employee.hired_on
FROM hr_employee AS employee
LEFT JOIN hr_department AS department ON department.id = employee.department_id;
