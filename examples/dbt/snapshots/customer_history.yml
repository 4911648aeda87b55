snapshots:
  - name: customer_history
    relation: ref('dim_customers')
    config:
      tags: [looker]
      unique_key: customer_id
      strategy: check
      check_cols: [plan]
    columns:
      - name: email
        config:
          meta:
            lookgen: {exclude: true}
