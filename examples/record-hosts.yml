# Records one config file on many hosts, and fetches the recordings. Each host needs probectl, but no debug info.
#
#   ansible-playbook -i inventory --become examples/record-hosts.yml -e config=probes.conf -e process=nginx \
#       -e debuginfod_urls=http://builds.example.com:8002 -e recordings=run1
#   probectl report --sort host --stats duration run1/*.jsonl
#
# config            the config file, on this machine
# process           the name of the processes to attach to
# duration          for how long; 10s by default
# record_arguments  in place of those two, a list of what follows "probectl record", such as a command to run
# debuginfod_urls   the servers that have the debug info of stripped programs
# recordings        the folder on this machine that gets HOST.jsonl; by default a new one, named by the time
# probectl          the program on the hosts, if it is not on their path
# targets           which hosts of the inventory; all by default

- name: Record with probectl
  hosts: "{{ targets | default('all') }}"
  gather_facts: false
  tasks:
    - name: Name the folder for the recordings
      ansible.builtin.set_fact:
        local_folder: "{{ recordings | default(now(fmt='recordings-%Y%m%d-%H%M%S')) | realpath }}"
      run_once: true

    - name: Make that folder, private since recordings hold the programs' data
      ansible.builtin.command:
        argv: [mkdir, -p, -m, "0700", "{{ local_folder }}"]
        creates: "{{ local_folder }}"
      delegate_to: localhost
      become: false
      run_once: true

    - name: Make a folder on the host
      ansible.builtin.tempfile:
        state: directory
        prefix: probectl.
      register: scratch

    - name: Record
      block:
        - name: Copy the config file
          ansible.builtin.copy:
            src: "{{ config | realpath }}"
            dest: "{{ scratch.path }}/probes.conf"
            mode: "0600"

        - name: Run probectl
          ansible.builtin.command:
            argv: >-
              {{ [probectl | default('probectl'), 'record',
                  '-c', scratch.path + '/probes.conf', '-o', scratch.path + '/run.jsonl']
                 + (record_arguments if record_arguments is defined
                    else ['-p', process, '--duration', duration | default('10s')]) }}
          environment: "{{ {'DEBUGINFOD_URLS': debuginfod_urls} if debuginfod_urls is defined else {} }}"
          register: recorder

        - name: Show what probectl said
          ansible.builtin.debug:
            var: recorder.stderr_lines

      # A run that failed may have recorded why.
      always:
        - name: Fetch the recording
          ansible.builtin.fetch:
            src: "{{ scratch.path }}/run.jsonl"
            dest: "{{ local_folder }}/{{ inventory_hostname }}.jsonl"
            flat: true
            fail_on_missing: "{{ recorder is defined and recorder is succeeded }}"

        - name: Remove the folder on the host
          ansible.builtin.file:
            path: "{{ scratch.path }}"
            state: absent
