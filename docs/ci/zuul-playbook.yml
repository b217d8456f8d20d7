# playbooks/cloche.yml
- hosts: all
  tasks:
    - name: Build and test
      ansible.builtin.shell:
        cmd: cloche run build test --locked --out "$HOME/zuul-output/logs/cloche"
        chdir: "{{ zuul.project.src_dir }}"
