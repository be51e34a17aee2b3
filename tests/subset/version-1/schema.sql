-- An archive of version 1 in a schema.
CREATE SCHEMA kept;
CREATE TABLE kept._transload_subset (
    piece bigint,
    "json" text
);
CREATE TABLE kept.customer (
    id integer,
    nickname text,
    _subset_bbbd9b66e714f7ca smallint
);
CREATE TABLE kept.purchase (
    id integer,
    customer_id integer,
    price numeric(8,2),
    _subset_bbbd9b66e714f7ca smallint
);
INSERT INTO kept._transload_subset VALUES (0, '{
  "kind": "transload-subset",
  "version": 1,
  "archive": {
    "mark": "_subset_bbbd9b66e714f7ca",
    "tables": [
      {
        "structure": {
          "engine": "postgresql",
          "name": {
            "schema": "public",
            "table": "customer"
          },
          "is_view": false,
          "columns": [
            {
              "name": "id",
              "logical": "Int32",
              "declared": "integer",
              "nullable": false,
              "filling": {
                "Counter": {
                  "next": 1,
                  "always": false
                }
              }
            },
            {
              "name": "nickname",
              "logical": {
                "Text": {
                  "max_chars": null
                }
              },
              "declared": "text",
              "nullable": true,
              "filling": {
                "Constant": "none"
              }
            }
          ],
          "primary_key": {
            "name": "customer_pkey",
            "unique": true,
            "constraint": "Never",
            "columns": [
              {
                "name": "id",
                "descending": false
              }
            ],
            "special": null
          },
          "indexes": [
            {
              "name": "customer_nickname_key",
              "unique": true,
              "constraint": "Never",
              "columns": [
                {
                  "name": "nickname",
                  "descending": false
                }
              ],
              "special": null
            }
          ],
          "foreign_keys": [],
          "checks": [],
          "estimated_rows": 81,
          "left_out": []
        },
        "rows": 2,
        "stored": {
          "draft": "_transload_subset_1",
          "table": "customer",
          "checksum": 5704579787936569907
        }
      },
      {
        "structure": {
          "engine": "postgresql",
          "name": {
            "schema": "public",
            "table": "purchase"
          },
          "is_view": false,
          "columns": [
            {
              "name": "id",
              "logical": "Int32",
              "declared": "integer",
              "nullable": false,
              "filling": null
            },
            {
              "name": "customer_id",
              "logical": "Int32",
              "declared": "integer",
              "nullable": true,
              "filling": null
            },
            {
              "name": "price",
              "logical": {
                "Decimal": {
                  "precision": 8,
                  "scale": 2
                }
              },
              "declared": "numeric(8,2)",
              "nullable": true,
              "filling": null
            }
          ],
          "primary_key": {
            "name": "purchase_pkey",
            "unique": true,
            "constraint": "Never",
            "columns": [
              {
                "name": "id",
                "descending": false
              }
            ],
            "special": null
          },
          "indexes": [],
          "foreign_keys": [
            {
              "name": "purchase_customer_id_fkey",
              "columns": [
                "customer_id"
              ],
              "parent": {
                "schema": "public",
                "table": "customer"
              },
              "parent_columns": [
                "id"
              ],
              "on_delete": "NoAction",
              "on_update": "NoAction",
              "deferral": "Never",
              "is_virtual": false
            }
          ],
          "checks": [
            {
              "name": "purchase_id_check",
              "sql": "(id > 0)"
            }
          ],
          "estimated_rows": 81,
          "left_out": []
        },
        "rows": 2,
        "stored": {
          "draft": "_transload_subset_2",
          "table": "purchase",
          "checksum": 9799277753816321399
        }
      }
    ],
    "replaced": null
  }
}
');
INSERT INTO kept.customer VALUES (1, 'first-buyer', NULL);
INSERT INTO kept.customer VALUES (2, NULL, NULL);
INSERT INTO kept.purchase VALUES (1, 1, 1.50, NULL);
INSERT INTO kept.purchase VALUES (2, 2, 'NaN', NULL);
